"""A list of those who already work here."""

from datetime import date
from io import BytesIO

import pytest

from portal.lists.parsing.tables.dates import in_one_order, read_start_date
from tests.support.lists import as_csv
from tests.support.offices import manager_of, member_of, office
from tests.support.staff import STAFF, figures, staff_record
from tests.support.team import MEMBERS, remove

ANNA, BORIS, VERA = (f"+7912345678{digit}" for digit in range(3))
TITLES = ("ФИО", "Телефон", "Офис", "Табельный номер", "Дата приёма", "E-mail")
SAVE = "Сохранить в команду, без SMS"


@pytest.fixture
def upload(agency, olga):
    def of_staff(*rows):
        form = olga.get(f"{agency.url}/import?staff=1")
        return form.submit("Продолжить", file=(BytesIO(as_csv(TITLES, *rows)), "штат.csv"))

    return of_staff


@pytest.mark.slow
def test_it_shows_in_team_at_once_with_offices_made_from_the_preview(world, agency, olga, upload):
    page = upload(
        ("Соколова Анна", ANNA, "Центр", "17", "01.03.2021", "anna@example.com"),
        ("Новиков Борис", BORIS, "Север", "18", "5 мая 2019 г.", "-"),
    )
    page = page.submit("Создать 2 офиса").double_tap(SAVE)

    team = olga.get(f"{agency.url}/team")
    first, second = world.owner_api(agency).get(STAFF).json["items"]
    assert "Команда совпадает с этим списком" in page.text
    assert [name in team.text for name in ("Соколова Анна", "Север", "Подтвердили: 0 из 2")] == [
        True
    ] * 3
    assert (first["email"], first["externalId"], second["email"]) == (
        "anna@example.com",
        "17",
        None,
    )
    assert second["joinedAt"] == "2019-05-04T21:00:00Z"
    assert (world.sms(ANNA), world.count("company_invitations")) == ([], 0)
    assert figures(world, agency)[:2] == (3, 1)
    assert "Новиков Борис" in olga.get(f"{agency.url}/report/people?who=headcount").text


@pytest.mark.slow
def test_again_it_shows_each_change_and_offers_the_missing_unticked(world, agency, upload):
    api, north = world.owner_api(agency), office(world, agency, "Север")
    anna = world.member(agency, person=world.user(ANNA, "Анна"))
    boris = world.member(agency, person=world.user(BORIS, "Борис"))
    staff_record(world, agency, VERA, "Вера")
    page = upload(("Анна", ANNA, "Север", "17", "", ""))

    assert page.all("td.verdict") == ["Офис: — → Север Код в вашей системе: — → 17"]
    offered = page.html.select("[name=selected]")
    assert (len(offered), [box for box in offered if box.has_attr("checked")]) == (2, [])
    page = page.submit(SAVE)
    assert api.get(f"{MEMBERS}/{anna.id}").json["officeId"] == north
    assert api.get(f"{MEMBERS}/{boris.id}").status_code == 200
    assert "Борис" in page.submit("Исключить отмеченных…", selected=[str(boris.id)]).text


def test_an_old_tab_saves_nothing_that_it_did_not_show(world, agency, upload):
    page = upload(("Анна", ANNA, "", "17", "", ""))
    world.member(agency, person=world.user(ANNA, "Аня"))
    with world.unchanged():
        assert "ничего не сохранено" in page.submit(SAVE).text


def test_a_bad_date_or_email_holds_only_its_row_until_it_is_fixed(world, agency, upload):
    world.member(agency, person=world.user(BORIS, "Борис"))
    page = upload(("Анна", ANNA, "", "", "весной", ""), ("Борис", BORIS, "", "", "", "boris@"))
    assert "31.12.2020" in page.all("td.verdict")[0]
    assert not page.html.select("[name=selected]"), "Борис is not missing"
    page = page.submit(
        "Проверить исправления", **{"started-2": "01.04.2020", "email-3": "b@example.com"}
    )
    assert "Добавить: 1. Обновить: 1." in page.text


def test_someone_who_was_removed_is_not_brought_back_unasked(world, agency, upload):
    remove(world.owner_api(agency), world.member(agency, person=world.user(ANNA, "Анна Соколова")))
    upload(("Соколова Анна", ANNA, "", "", "", ""), ("Борис", BORIS, "", "", "", "")).submit(SAVE)
    assert [r["phoneNumber"] for r in world.owner_api(agency).get(STAFF).json["items"]] == [BORIS]


@pytest.mark.parametrize(
    "written",
    [
        "14.03.2021",
        "14.3.21",
        "2021-03-14 09:30",
        "14/03/2021",
        "3/14/2021",
        "14 марта 2021 г.",
        "14-Mar-21",
        "44269",
    ],
)
def test_a_day_is_read_however_it_is_written(written):
    assert read_start_date(written) == date(2021, 3, 14)


def test_a_day_that_reads_two_ways_is_refused_unless_its_column_tells():
    with pytest.raises(ValueError, match="two ways"):
        read_start_date("03/04/2021")
    assert in_one_order(["03/04/2021", "12/31/2020"]) == ["04.03.2021", "31.12.2020"]
    assert in_one_order(["03/04/2021", "31/12/2020"]) == ["03.04.2021", "31.12.2020"]


@pytest.mark.slow
def test_a_list_that_team_matches_is_not_unfinished(agency, olga, upload):
    def unfinished():
        return len(olga.open(f"{agency.url}/import").html.select("[action$='/delete']"))

    page = upload(("Анна", ANNA, "", "17", "", ""))
    assert unfinished() == 1
    page.submit(SAVE)
    upload(("Анна", ANNA, "", "17", "", ""))
    assert unfinished() == 0


def test_the_rows_left_out_download_with_their_own_reasons_and_columns(world, agency, olga, upload):
    world.member(agency, person=world.user(BORIS, "Борис"))
    page = upload(("Борис", BORIS, "", "18", "", ""), ("", ANNA, "", "", "01.03.2021", "a@b.ru"))
    url = page.html.select_one("[href$='left-out.csv']")["href"]
    _, row = olga.http.get(url).text.splitlines()
    assert row.endswith("a@b.ru;01.03.2021;Нужно имя")


@pytest.mark.slow
def test_save_keeps_the_ticks_on_the_missing_and_removes_nobody(world, agency, upload):
    boris = world.member(agency, person=world.user(BORIS, "Борис"))
    ticked = [str(boris.id), staff_record(world, agency, VERA, "Вера")]
    page = upload(("Анна", ANNA, "", "", "", "")).submit(SAVE, selected=ticked)

    assert "Отмеченные пока остаются" in page.text
    assert [box["value"] for box in page.html.select("[name=selected][checked]")] == ticked
    page = page.submit("Убрать отмеченных из списка")
    assert page.all("[name=selected][checked] + span") == ["Борис +7 912 345-67-81"]


def test_one_press_saves_one_batch(world, upload, monkeypatch):
    monkeypatch.setattr("portal.staff.from_a_list.MAX_BATCH_ITEMS", 2)
    page = upload(*(("Анна", phone, "", "", "", "") for phone in (ANNA, BORIS, VERA))).submit(SAVE)
    assert world.count("staff_records") == 2
    page.submit(SAVE)
    assert world.count("staff_records") == 3


@pytest.mark.slow
def test_another_name_on_a_former_members_record_is_asked_about(world, agency, upload):
    remove(world.owner_api(agency), world.member(agency, person=world.user(ANNA, "Анна Соколова")))
    staff_record(world, agency, ANNA, "Анна Соколова")
    page = upload(("Новиков Борис", ANNA, "", "", "", ""))
    assert page.all("[name=confirm]") == []
    page.submit("Сохранить ответы", **{f"holder-{ANNA}": "new"}).submit(SAVE)
    assert world.rows("SELECT name, new_person FROM identity.staff_records") == [
        ("Новиков Борис", True)
    ]


@pytest.mark.slow
def test_a_limited_manager_changes_and_is_offered_only_their_own_office(world, agency):
    north, south = office(world, agency, "Север"), office(world, agency, "Юг")
    stranger, hers = member_of(world, agency, south), member_of(world, agency, north)
    declined = world.user(BORIS)
    record_id = staff_record(world, agency, BORIS, officeId=south)
    world.api(declined).post(f"/me/staff-records/{record_id}/decline")
    form = world.browser(manager_of(world, agency, north)).get(f"{agency.url}/import?staff=1")
    rows = [("Имя", phone, "", "", "", "") for phone in (stranger.phone, BORIS, ANNA)]
    page = form.submit("Продолжить", file=(BytesIO(as_csv(TITLES, *rows)), "штат.csv"))

    assert page.all("td.verdict") == [*["Этот человек в другом офисе"] * 2, "Будет добавлен"]
    assert [box["value"] for box in page.html.select("[name=selected]")] == [str(hers.id)]
    page.submit(SAVE)
    assert [r["officeId"] for r in world.owner_api(agency).get(STAFF).json["items"]] == [north]


def test_search_finds_a_members_invitation_by_the_name_from_a_list(world, agency, upload):
    world.member(agency, person=world.user(ANNA, "Аня"))
    upload(("Соколова Анна", ANNA, "", "", "", "")).submit(SAVE)
    found = world.owner_api(agency).get("/companies/my/agent-invitations", q="Соколова")
    assert [each["phoneNumber"] for each in found.json["items"]] == [ANNA]


def test_a_role_and_office_chosen_for_the_list_are_shown_and_then_saved(world, agency, upload):
    terms = {"targetRoleId": str(agency.manager_role_id), "officeId": office(world, agency, "Юг")}
    page = upload(("Анна", ANNA, "", "", "", "")).submit(SAVE, **terms)
    assert ("Юг" in page.all("td.verdict")[0], world.count("staff_records")) == (True, 0)
    page.submit(SAVE)
    (saved,) = world.owner_api(agency).get(STAFF).json["items"]
    assert {name: saved[name] for name in terms} == terms


def test_it_says_when_more_are_missing_than_it_offers(world, agency, upload, monkeypatch):
    monkeypatch.setattr("portal.staff.from_a_list.MAX_AT_ONCE", 2)
    for _ in range(3):
        staff_record(world, agency)
    assert "нет в этом списке: 2+" in upload(("Анна", ANNA, "", "", "", "")).text
