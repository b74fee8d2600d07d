from urllib.parse import urlencode

import pytest

from tests.support.lists import paste

ENDINGS = ("Accepted", "Declined", "Revoked", "Expired", "Overdue")


@pytest.fixture
def open_list(agency, olga):
    return lambda **query: olga.get(f"{agency.url}/invitations?{urlencode(query)}")


def people(page):
    return page.all("td.who a")


def test_an_empty_list_offers_the_first_step(open_list):
    assert open_list().click("Пригласить первого агента").heading == "Пригласить агента"


@pytest.mark.slow
def test_each_tab_counts_and_shows_its_status(world, agency, open_list):
    world.invite(agency, inviteeName="Анна")
    for ending in ENDINGS:
        world.ended_invitation(agency, world.user(), ending)
    page = open_list()
    assert page.all(".tabs a[aria-current]") == ["Все 6"]
    for tab, badges in {
        "Ждут ответа 1": ["Приглашён"],
        "Приняли 1": ["Принято"],
        "Отказались 1": ["Отклонено"],
        "Истекли 2": ["Истекло"] * 2,
        "Отозваны 1": ["Отозвано"],
    }.items():
        shown = page.click(tab)
        assert (shown.all(".tabs a[aria-current]"), shown.all("td .badge")) == ([tab], badges)


@pytest.mark.slow
def test_search_takes_any_form_of_a_name_or_phone_and_the_counts_agree(world, agency, open_list):
    world.invite(agency, "+79123456789", inviteeName="Пётр Ёлкин")
    world.invite(agency, "+79035550912", inviteeName="Анна")
    for query in (
        "елкин ПЕТР",
        "8 (912) 345-67-89",
        "8912",
        "67-89",
        "пётр 6789",
        "+7\N{NO-BREAK SPACE}912",  # copied from a page
        "\N{LEFT-TO-RIGHT EMBEDDING}345-67",  # copied from a phone's contacts
    ):
        page = open_list(q=query)
        assert (people(page), page.all(".tabs a")[0]) == (["Пётр Ёлкин"], "Все 1"), query


def test_a_search_that_finds_nothing_offers_the_whole_list(world, agency, open_list):
    world.invite(agency, inviteeName="Анна")
    page = open_list(q="%")
    assert people(page) == []
    assert people(page.click("Показать все")) == ["Анна"]


def test_filters_survive_searching_tabs_and_revoking(world, agency, open_list):
    for name in ("Анна Орлова", "Анна Ёлкина", "Борис"):
        world.invite(agency, "+79123456789" if "Орлова" in name else None, inviteeName=name)
    page = open_list(status="Pending").submit("Применить", q="анна")
    page = page.submit("Отозвать: Анна Орлова, +7 912 345-67-89")
    assert page.response.request.args.to_dict() == {"status": "Pending", "q": "анна"}
    assert people(page) == ["Анна Ёлкина"]
    page = page.click("Отозваны 1")
    assert (page.value("q"), people(page)) == ("анна", ["Анна Орлова"])


@pytest.mark.slow
def test_paging_keeps_the_search_and_is_not_shifted_by_new_rows(world, agency, olga, open_list):
    world.invite(agency, inviteeName="Борис")
    lines = [f"Анна {world.phone()}" for _ in range(52)]
    paste(olga, agency, *lines).submit("Отправить 52 приглашения")
    first = open_list(q="анна")
    world.invite(agency, inviteeName="Анна Новая")
    second = first.click("Показать более ранние")
    assert people(second) == ["Анна"] * 2
    assert len({*first.all("td.who"), *second.all("td.who")}) == 52
    assert people(second.click("К началу списка"))[0] == "Анна Новая"


@pytest.mark.parametrize("change", ["answer", "time", "another invitation"])
def test_a_poll_is_empty_until_something_changes(world, agency, olga, open_list, travel, change):
    anna = world.user()
    invitation_id = world.invite(agency, anna.phone)
    poll = open_list(status="Pending").html.select_one("[data-poll]")["hx-get"]
    assert olga.get(poll).status_code == 204
    if change == "answer":
        world.api(anna).accept(invitation_id)
    elif change == "time":
        travel(days=15)
    else:
        world.invite(agency)
    page = olga.get(poll)
    assert len(people(page)) == (2 if change == "another invitation" else 0)
    assert olga.get(page.html.select_one("[data-poll]")["hx-get"]).status_code == 204


@pytest.mark.parametrize("query", [{"status": "Lost"}, {"cursor": "?"}, {"q": "\x00"}])
def test_a_damaged_address_is_explained(open_list, query):
    page = open_list(**query)
    assert (page.status_code, page.heading) == (400, "Проверьте введённые данные")


def test_a_row_says_only_what_is_unusual(world, agency, open_list):
    deputy = world.member(agency, agency.manager_role_id, name="Денис")
    world.invite(agency)
    world.invite(agency, by=deputy, targetRoleId=agency.manager_role_id, expiresInDays=2)
    world.work()
    unusual, usual = open_list(status="Pending").all("tbody tr")
    for words in ("осталось 2 дня", "Менеджер", "Денис"):
        assert words in unusual
    for words in ("осталось", "Агент", "Ольга", "SMS отправлено"):
        assert words not in usual


def test_dating_by_acceptance_is_a_visible_choice_that_goes_with_the_days(world, agency, open_list):
    world.member(agency, name="Анна")
    world.invite(agency, inviteeName="Борис")
    page = open_list(datedBy="Acceptance", **{"from": "2020-01-01"})
    assert (people(page), page.all("[name=datedBy] [selected]")) == (["Анна"], ["Принятия"])
    assert people(page.submit("Применить", datedBy="")) == ["Борис", "Анна"]
    page = page.submit("Применить", **{"from": ""})
    assert (people(page), page.all("[name=datedBy] [selected]")) == (["Борис", "Анна"], [])
