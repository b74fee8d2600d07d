"""Team's filters and file, its former members, and changes to several people at once."""

import pytest

from portal.companies.offices import NO_OFFICE
from tests.support.offices import member_of
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import MEMBERS, leave, remove, roles_held, set_roles, statuses

MOVE, ROLES, REMOVE = (
    f"{label}… (отмеченных)" for label in ("Перевести в офис", "Изменить роли", "Исключить")
)


@pytest.fixture
def anna(world, agency, centre):
    return member_of(world, agency, centre, name="Анна")


@pytest.fixture
def boris(world, agency, north):
    return member_of(world, agency, north, name="Борис")


@pytest.fixture
def team(world, agency):
    browser = world.browser(agency.owner)
    return lambda query="": browser.get(f"{agency.url}/team{query}", buffered=True)


def ticked(*people):
    return [str(person.id) for person in people]


def names(api, **filters):
    return {member["name"] for member in api.get(MEMBERS, **filters).json["items"]}


@pytest.mark.slow
def test_the_page_the_file_and_the_api_filter_alike(
    agency, owner, team, manager, anna, boris, centre
):
    everyone = {"Ольга Смирнова", "Дмитрий", "Анна", "Борис"}
    for filters, expected in [
        ({"officeId": centre}, {"Дмитрий", "Анна"}),
        ({"officeId": NO_OFFICE}, {"Ольга Смирнова"}),
        ({"roleId": AGENT_ROLE_ID}, {"Анна", "Борис"}),
        ({"roleId": AGENT_ROLE_ID, "officeId": centre}, {"Анна"}),
    ]:
        query = "?" + "&".join(f"{name}={value}" for name, value in filters.items())
        assert names(owner, **filters) == expected
        for text in (" ".join(team(query).all("tbody .who")), team(f".csv{query}").text):
            assert {name for name in everyone if name in text} == expected


@pytest.mark.parametrize("query", ["?officeId=x", "?roleId=1", ".csv?officeId=x"])
def test_a_broken_filter_is_refused(team, query):
    assert team(query).status_code == 400


def test_a_former_member_shows_their_last_role_and_why(world, agency, owner, team, anna, boris):
    mentor = world.role(agency)
    set_roles(owner, anna, mentor)
    remove(owner, anna, reason="Переезд")
    leave(world.api(boris), agency)
    his, hers = team("?status=Ended").all("tbody tr")
    assert ("Наставник" in hers, "Агент" in hers, "Переезд" in hers) == (True, False, True)
    assert ("Агент" in his, "Переезд" in his) == (True, False)
    assert names(owner, status="Ended", roleId=mentor) == {"Анна"}
    (line,) = [line for line in team(".csv?status=Ended").text.splitlines() if "Анна" in line]
    assert all(word in line for word in ("Наставник", "Центр", "Переезд"))


@pytest.mark.slow
def test_an_invitation_back_is_shown_while_it_waits(world, agency, owner, team, anna, centre):
    remove(owner, anna, reason="Переезд")
    page = team("?status=Ended")
    assert page.all("tbody .badge") == []
    label = page.html.select_one("tbody form button[aria-label]")["aria-label"]
    page.submit(label).submit("Отправить приглашение")
    assert len(team("?status=Ended").all("tbody .badge")) == 1

    (waiting,) = world.api(anna).get("/me/agent-invitations").json["items"]
    world.api(anna).accept(waiting["invitationId"])
    assert names(owner, officeId=centre) == {"Анна"}
    leave(world.api(anna), agency)
    assert "Переезд" not in team("?status=Ended").text


def test_several_are_moved_once(world, owner, team, anna, boris, north):
    form = team().submit(MOVE, selected=ticked(anna, boris))
    form.submit("Сохранить", officeId=north)
    assert names(owner, officeId=north) == {"Анна", "Борис"}
    with world.unchanged():
        form.submit("Сохранить", officeId=north)


def test_a_move_to_an_unreadable_office_moves_nobody(world, team, anna):
    form = team().submit(MOVE, selected=ticked(anna))
    with world.unchanged():
        assert form.submit("Сохранить", officeId="north").status_code == 400


def test_a_limited_manager_moves_nobody_out_of_reach(world, agency, manager, anna, north):
    browser, url = world.browser(manager), f"{agency.url}/team/several/move"
    with world.unchanged():
        for office_id, status in ((north, 400), ("", 403)):
            fields = {"selected": ticked(anna), "go": "1", "officeId": office_id}
            assert browser.post(url, fields).status_code == status


def test_select_all_takes_those_that_the_filter_matches(agency, team, anna, boris, north):
    browser = team().client
    form = browser.post(f"{agency.url}/team/several/move?officeId={north}", {"all": "1"})
    assert [box["value"] for box in form.html.select("[name=selected]")] == ticked(boris)


@pytest.mark.slow
def test_a_role_is_swapped_for_several_but_not_for_oneself(world, agency, team, anna, boris):
    mentor = world.role(agency)
    form = team().submit(ROLES, selected=ticked(anna, boris, agency.owner))
    with world.unchanged():
        assert form.submit("Сохранить").status_code == 400
    swap = {"give": str(mentor), "take": str(AGENT_ROLE_ID)}
    assert "Ольга Смирнова —" in form.submit("Сохранить", **swap).response.text
    assert [roles_held(world, agency, person) for person in (anna, boris)] == [{mentor}] * 2
    assert mentor not in roles_held(world, agency, agency.owner)
    with world.unchanged():
        form.submit("Сохранить", **swap)


@pytest.mark.slow
def test_a_swap_that_revokes_invitations_asks_first(world, agency, team, manager):
    sent = world.invite(agency, by=manager, targetRoleId=agency.manager_role_id, inviteeName="Вера")
    form = team().submit(ROLES, selected=ticked(manager))
    with world.unchanged():
        question = form.submit("Сохранить", take=str(agency.manager_role_id))
    assert "Вера" in question.text
    question.submit("Сохранить роли")
    assert (roles_held(world, agency, manager), statuses(world, sent)) == (set(), ["Revoked"])


@pytest.mark.slow
def test_several_are_removed_once_with_a_reason(world, owner, team, anna, boris):
    with world.unchanged():
        form = team().submit(REMOVE, selected=ticked(anna, boris))
        assert form.submit("Исключить из команды", reason="я" * 301).status_code == 400
    form.submit("Исключить из команды", reason=" Офис  закрыт ")
    assert names(owner, status="Ended") == {"Анна", "Борис"}
    assert team("?status=Ended").all("tbody .why") == ["Офис закрыт"] * 2
    with world.unchanged():
        assert form.submit("Исключить из команды", reason="Другое").status_code == 200


def test_a_double_tap_on_removal_gets_the_first_answer(owner, team, anna):
    form = team().submit(REMOVE, selected=ticked(anna))
    page = form.double_tap("Исключить из команды", at_the_same_time=True)
    assert page.all(".notice.success")
    assert names(owner, status="Ended") == {"Анна"}


@pytest.mark.slow
def test_an_old_tab_does_not_remove_one_who_has_come_back(world, agency, owner, team, anna, boris):
    old_tab = team().submit(REMOVE, selected=ticked(anna, boris))
    remove(owner, anna)
    world.member(agency, person=anna)
    with world.unchanged():
        assert old_tab.submit("Исключить из команды").status_code == 409


@pytest.mark.slow
def test_removal_passes_over_oneself_and_seniors(world, agency, owner, manager, anna, centre):
    senior = member_of(world, agency, centre, name="Вера", targetRoleId=agency.manager_role_id)
    page = world.browser(manager).get(f"{agency.url}/team")
    form = page.submit(REMOVE, selected=ticked(anna, senior, manager))
    assert len(form.all(".notice .points li")) == 2
    form.submit("Исключить из команды")
    assert names(owner, status="Ended") == {"Анна"}
