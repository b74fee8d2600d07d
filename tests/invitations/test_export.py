import csv
from io import BytesIO
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import pytest
from python_calamine import CalamineWorkbook

from portal.invitations.reading import queries
from tests.support.lists import upload

ANNA, FORMULA = "+79123456789", "=1+1"


@pytest.fixture
def download(agency, olga):
    return lambda label, query="": olga.get(f"{agency.url}/invitations?{query}").click(label)


def csv_rows(response):
    return list(csv.reader(response.data.decode("utf-8-sig").splitlines(), delimiter=";"))


def test_a_row_holds_what_the_list_shows_in_the_companys_time(world, agency, download):
    invitation = world.invitation(world.invite(agency, ANNA, inviteeName="Анна"))
    response = download("CSV")
    assert response.headers["Content-Disposition"].startswith("attachment")
    header, row = csv_rows(response)
    times = [
        f"{time.astimezone(ZoneInfo('Europe/Moscow')):%Y-%m-%d %H:%M}"
        for time in (invitation.created_at, invitation.expires_at)
    ]
    assert header[:3] == ["Имя", "Телефон", "Статус"]
    assert row[:7] == ["Анна", f'="{ANNA}"', "Приглашён", "Агент", "Ольга Смирнова", *times]
    assert world.sms(ANNA)[0].endswith(row[7])
    assert dict(zip(header[8:], row[8:], strict=True)) == {"Дата ответа": "", "SMS": ""}


def test_the_file_follows_the_filters_through_every_page(world, agency, download, monkeypatch):
    monkeypatch.setattr(queries, "LINES_AT_A_TIME", 2)
    for name in ("Анна А", "Анна Б", "Борис", "Анна В"):
        world.invite(agency, inviteeName=name)
    world.owner_api(agency).revoke(world.invite(agency, inviteeName="Анна Г"))
    rows = csv_rows(download("CSV", "status=Pending&q=анна"))
    assert [row[0] for row in rows[1:]] == ["Анна В", "Анна Б", "Анна А"]


def test_a_name_that_looks_like_a_formula_stays_text(world, agency, download):
    world.invite(agency, ANNA, inviteeName=FORMULA)
    assert csv_rows(download("CSV"))[1][0] == f"'{FORMULA}"
    workbook = download("Excel").data
    assert b"<f>" not in ZipFile(BytesIO(workbook)).read("xl/worksheets/sheet1.xml")
    sheet = CalamineWorkbook.from_filelike(BytesIO(workbook)).get_sheet_by_index(0)
    assert sheet.to_python()[1][:2] == [FORMULA, ANNA]


@pytest.mark.slow
@pytest.mark.parametrize("language", ["ru", "en"])
@pytest.mark.parametrize("label", ["CSV", "Excel"])
@pytest.mark.parametrize(
    "names", [["Ёлкина; Анна", FORMULA, None], [None] * 3], ids=["named", "not"]
)
def test_an_export_imports_again(world, agency, olga, download, language, label, names):
    people = set(zip([ANNA, "+77011234567", "+375291234567"], names, strict=True))
    for phone, name in people:
        world.invite(agency, phone, inviteeName=name)
    olga.post("/language", {"language": language})
    data = download(label).data
    olga.post("/language", {"language": "ru"})

    other = world.company(owner=agency.owner)
    upload(olga, other, data).submit("Отправить 3 приглашения")
    sql = (
        "SELECT phone_number, invitee_name FROM identity.company_invitations WHERE company_id = :id"
    )
    assert set(map(tuple, world.rows(sql, id=other.id))) == people


def test_a_bad_filter_is_refused_before_the_file_begins(agency, olga):
    assert olga.get(f"{agency.url}/invitations.csv?status=Lost").status_code == 400
