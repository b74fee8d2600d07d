"""A list that has gone: its page, its totals and the ways to it."""

import json

import pytest

from portal.lists import sending
from tests.support.fake_provider import fake_provider
from tests.support.lists import as_csv, invited, paste, upload
from tests.support.sms import BAD_NUMBER, TAKEN, Smsc

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("midday")]

PHONES = [f"+7912345678{digit}" for digit in range(4)]
NAMES = ["Анна", "Борис", "Вера", "Глеб"]


@pytest.fixture
def rows(agency, olga):
    """The list's rows, after all but the last have gone."""
    page = upload(olga, agency, as_csv(*zip(NAMES, PHONES, strict=True)), "ярмарка.csv")
    page = page.submit("Сохранить отметки", ticked=["1", "2", "3"])
    return page.submit("Отправить 3 приглашения")


@pytest.fixture
def url(rows):
    return rows.path.replace("/import/", "/lists/")


def totals(page):
    return page.all("#totals h2, .tally > div")


def id_of(world, phone):
    sql = "SELECT id FROM identity.company_invitations WHERE phone_number = :phone"
    return world.rows(sql, phone=phone)[0].id


def test_an_sms_that_waits_is_not_counted_as_gone(world, olga, url):
    waiting = ["Приглашено: 3", "Ждут ответа 3", "Ушло SMS: 0", "Ждут отправки 3"]
    assert totals(olga.get(url)) == waiting
    world.work()
    assert totals(olga.get(url))[2] == "Ушло SMS: 3"


def test_the_totals_cover_every_sending_of_the_list_and_nothing_else(
    world, agency, olga, rows, url
):
    world.invite(agency)
    world.owner_api(agency).revoke(id_of(world, PHONES[0]))
    rows = olga.get(rows.path).submit("Сохранить отметки", ticked=["2", "3", "4"])
    rows.submit("Отправить 1 приглашение")
    with fake_provider() as server:
        smsc = Smsc(server)
        smsc.on_send = lambda asked: BAD_NUMBER if asked.form["phones"] == PHONES[1] else TAKEN
        world.configure(**smsc.settings)
        world.work()
    world.api(world.user(PHONES[2])).accept(id_of(world, PHONES[2]))

    assert totals(olga.get(url)) == [
        *("Приглашено: 4", "Ждут ответа 2", "Приняли 1", "Отозваны 1"),
        *("Ушло SMS: 2", "Отчёта пока нет 2", "Не доставлено 1", "Не будут отправлены 1"),
    ]


def test_the_dashboard_links_to_it_for_three_days_and_the_form_for_longer(
    agency, olga, url, travel
):
    def links(page):
        return [a["href"] for a in olga.get(agency.url + page).html.select("a[href*='/lists/']")]

    assert links("/invitations") == [url]
    travel(days=4)
    assert (links("/invitations"), links("/import")) == ([], [url])


def test_it_outlives_its_rows(world, olga, rows, url, travel):
    assert olga.get(url).click("Строки списка").path == rows.path
    travel(days=15)
    world.work()
    page = olga.get(url)
    assert totals(page)[:2] == ["Приглашено: 3", "Истекли 3"]
    assert ("ярмарка.csv" in page.text, "Строки списка" in page.text) == (True, False)


def test_a_colleague_sees_the_totals_but_not_the_rows(world, agency, url):
    page = world.browser(world.member(agency, agency.manager_role_id)).get(url)
    assert ("Приглашено: 3" in page.text, "Строки списка" in page.text) == (True, False)


def test_the_answers_their_export_and_select_all_keep_to_the_list(world, agency, olga, url):
    apart = world.invite(agency, inviteeName="Дина")
    answers = olga.get(url).click("Следить за ответами")
    assert sorted(answers.all("td.who a")) == NAMES[:3]

    export = olga.get(answers.html.find("a", string="CSV")["href"], buffered=True).text
    assert ("Анна" in export, "Дина" in export) == (True, False)

    olga.post(answers.html.select_one("[formaction*='/all/Revoke']")["formaction"])
    olga.page.submit(olga.page.all("main button")[0])
    world.work()
    pending = "SELECT id FROM identity.company_invitations WHERE status = 'Pending'"
    assert world.rows(pending) == [(apart,)]


def test_a_filter_that_names_no_list_is_refused(agency, olga):
    assert olga.get(f"{agency.url}/invitations?listId=nothing").status_code == 400


def test_a_list_that_the_last_release_left_in_mid_send_goes_on(world, agency, olga, monkeypatch):
    """Its rows had four fields, and one that somebody else had got to first had no phone."""
    monkeypatch.setattr(sending, "CHUNK_SIZE", 1)
    path = paste(olga, agency, *PHONES[:3]).submit("Отправить 3 приглашения").path
    old = [[number, "", phone, phone] for number, phone in enumerate(PHONES[:3], 1)]
    world.rows(
        "UPDATE identity.import_drafts SET rows = CAST(:rows AS json), "
        "confirmed_rows = CAST(:confirmed AS json), layout = CAST(:layout AS json)",
        rows=json.dumps(old),
        confirmed=json.dumps([old[0], [*old[1][:3], None], old[2]]),
        layout=json.dumps({"first_row": 1, "phone": 0, "names": []}),
    )
    world.work()
    assert invited(world) == [(PHONES[0], None), (PHONES[2], None)]
    assert "Приглашено: 2" in olga.get(path).text
