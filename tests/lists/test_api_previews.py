from io import BytesIO

import pytest

from portal.core.sandbox import running
from portal.lists.parsing.lines import MAX_FILE_BYTES, MAX_ROWS
from tests.support.api import INVITATIONS, problem
from tests.support.list_formats import FORMATS
from tests.support.lists import as_csv, as_xlsx

PREVIEWS = f"{INVITATIONS}/previews"
HEADER = ("ФИО", "Телефон")


@pytest.fixture
def preview(world, agency):
    def send(data, field="file", **options):
        with world.unchanged():
            files = {field: (BytesIO(data), "list")}
            return world.owner_api(agency).post(PREVIEWS, data=files, **options)

    return send


@pytest.mark.parametrize("save", [as_csv, as_xlsx])
def test_each_row_gets_its_number_phone_and_verdict(world, agency, preview, save):
    member, waiting = world.member(agency).phone, world.phone()
    world.invite(agency, waiting)
    data = save(
        HEADER,
        ("Анна", "8 (912) 345-67-89"),
        (),
        ("", "9123456789"),
        ("Вера", waiting),
        ("Глеб", member),
        ("Дина", "8 495 123-45-67"),
    )
    rows = preview(data).json["rows"]
    assert list(rows[0]) == ["row", "name", "phoneNumber", "verdict", "message"]
    assert [tuple(row.values()) for row in rows] == [
        (2, "Анна", "+79123456789", "New", None),
        (4, None, "+79123456789", "Repeated", "Повтор строки выше"),
        (5, "Вера", waiting, "AlreadyInvited", "Уже приглашён"),
        (6, "Глеб", member, "AlreadyMember", "Уже в команде"),
        (7, "Дина", None, "Invalid", "Это не мобильный номер, SMS на него не придёт"),
    ]


@pytest.mark.parametrize("kind", ["google", "html", "lead-form", "vcard-2.1", "whatsapp"])
def test_an_export_gives_its_people(preview, kind):
    people = [("Ким Анна", "+79123456789"), ("Ёлкин Пётр", "+79123456780")]
    rows = preview(FORMATS[kind](people)).json["rows"]
    assert [(row["name"], row["phoneNumber"]) for row in rows] == people


def test_people_who_share_a_line_share_its_number(preview):
    rows = preview(b"+79123456789, +79123456780").json["rows"]
    assert [(row["row"], row["verdict"]) for row in rows] == [(1, "New")] * 2


def test_busy_readers_are_no_fault_of_the_file(preview, monkeypatch):
    monkeypatch.setattr(running, "READERS_AT_ONCE", 0)
    monkeypatch.setattr(running, "WAIT_SECONDS", 0)
    response = preview(as_xlsx(("Анна", "+79123456789")))
    assert problem(response)[0] == 503
    assert response.headers["Retry-After"]


def test_rule_7_accounts_and_other_companies_do_not_show(world, agency, preview):
    other, lapsed, waiting_elsewhere = world.company(), world.user(), world.phone()
    world.invite(other, waiting_elsewhere)
    world.ended_invitation(agency, lapsed, "Overdue")
    phones = [world.member(other, name="Анна").phone, waiting_elsewhere, lapsed.phone]
    rows = preview("\n".join(phones).encode()).json["rows"]
    assert [(row["name"], row["verdict"]) for row in rows] == [(None, "New")] * 3


def test_an_unclear_phone_column_is_refused_with_the_cause(preview):
    response = preview(as_csv(("Анна", "+79123456789", "+79123456780")))
    assert problem(response) == (400, "ValidationError")
    (error,) = response.json["errors"]
    assert error["field"] == "file"
    assert "в нескольких столбцах" in error["message"]


def test_a_missing_or_empty_file_is_named(preview):
    for response in (preview(b"+79123456789", field="list"), preview(b"")):
        assert problem(response) == (400, "ValidationError")
        assert [error["field"] for error in response.json["errors"]] == ["file"]


@pytest.mark.parametrize("size", [MAX_FILE_BYTES + 1, 2 * MAX_FILE_BYTES])
def test_a_file_over_the_size_limit_is_refused(preview, size):
    assert problem(preview(b"a" * size)) == (413, "PAYLOAD_TOO_LARGE")


@pytest.mark.slow
def test_a_file_may_be_larger_than_a_json_body(world, preview):
    rows = [("Анна", world.phone(), "заметка " * 60) for _ in range(1300)]
    data = as_csv((*HEADER, "Заметки"), *rows)
    assert len(data) > 1024 * 1024
    assert len(preview(data).json["rows"]) == 1300


@pytest.mark.slow
def test_too_many_rows_are_refused(preview):
    response = preview(b"+79123456789\n" * (MAX_ROWS + 1))
    assert problem(response) == (400, "ValidationError")
    assert "больше 10000 человек" in response.json["errors"][0]["message"]
