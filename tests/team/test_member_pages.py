import pytest

from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import EDITING_ROLES, HIRING, remove, roles_held, set_roles, statuses

REMOVE, SAVE = "Исключить из команды", "Сохранить роли"


@pytest.fixture
def denis(world, agency):
    return world.member(agency, agency.manager_role_id, person=world.user("+79123456789", "Денис"))


@pytest.fixture
def team(agency, olga, denis):
    return olga.get(f"{agency.url}/team")


def test_the_list_shows_roles_and_who_invited(team):
    assert team.all("td.who a") == ["Денис", "Ольга Смирнова"]
    assert team.all("td.state") == ["Менеджер", "Владелец"]
    assert team.all("td.detail")[::2] == ["Ольга Смирнова", "Основатель"]


@pytest.mark.parametrize("query", ["денис", "8 912 345", "\N{LEFT-TO-RIGHT EMBEDDING}345-67"])
def test_search_narrows_the_list_and_the_counts(team, query):
    page = team.submit("Применить", q=query)
    assert (page.all("td.who a"), page.all(".tabs a")) == (["Денис"], ["В команде 1", "Бывшие 0"])


def test_roles_are_changed_on_the_members_page(world, agency, denis, team):
    page = team.click("Денис")
    assert [box["value"] for box in page.html.select("[checked]")] == [str(agency.manager_role_id)]
    page = page.submit(SAVE, roleIds=[str(AGENT_ROLE_ID), str(OWNER_ROLE_ID)]).submit(SAVE)
    assert page.all("td.state")[0] == "Агент, Владелец"


def test_rule_6_the_last_owner_is_told_to_hand_over_first(world, team):
    with world.unchanged():
        page = team.click("Ольга Смирнова").submit(SAVE, roleIds=[])
    assert "должен остаться владелец" in page.all("main .notice.error")[0]


def test_an_owner_who_steps_down_lands_on_their_own_page(world, agency, denis, team):
    set_roles(world.owner_api(agency), denis, OWNER_ROLE_ID)
    page = team.click("Ольга Смирнова").submit(SAVE, roleIds=[str(AGENT_ROLE_ID)])
    assert "Вы перестанете быть владельцем" in page.text
    assert roles_held(world, agency, agency.owner) == {OWNER_ROLE_ID}
    page = page.submit(SAVE)
    assert (page.status_code, page.path) == (200, "/me")


def test_rule_2_a_deputy_is_not_offered_what_they_may_not_do(world, agency, denis):
    deputy, owners_page = world.browser(denis), f"{agency.url}/team/{agency.owner.id}"
    page = deputy.get(owners_page)
    assert REMOVE not in page.text
    assert SAVE not in page.text
    with world.unchanged():
        assert deputy.get(f"{owners_page}/remove").status_code == 403
        assert deputy.post(f"{owners_page}/remove").status_code == 403
        assert deputy.post(f"{owners_page}/roles").all("main .notice.error") == [
            "Недостаточно прав"
        ]


def test_rule_2_only_an_owner_is_offered_the_owners_role(world, agency, denis):
    admin = world.member(agency, world.role(agency, HIRING, EDITING_ROLES))
    page = world.browser(admin).get(f"{agency.url}/team/{denis.id}")
    assert [box["value"] for box in page.html.select("[disabled]")] == [str(OWNER_ROLE_ID)]


@pytest.mark.parametrize(("keep", "annas"), [([], "Revoked"), (["1"], "Pending")])
def test_rule_5_the_confirmation_lists_what_removal_revokes(
    world, agency, denis, team, keep, annas
):
    ids = [
        world.invite(agency, by=denis, inviteeName="Анна"),
        world.invite(agency, by=denis, inviteeName="Борис", targetRoleId=agency.manager_role_id),
        world.invite(agency, denis.phone, inviteeName="Денис"),
        world.invite(agency, inviteeName="Вера"),
    ]
    with world.unchanged():
        page = team.click("Денис").click(REMOVE)
    listed = [[li.text.split(",")[0] for li in ul("li")] for ul in page.html.select("ul.rows")]
    assert listed == [["Денис", "Борис"], ["Анна"]]
    page.submit(REMOVE, keepSentInvitations=keep)
    assert statuses(world, *ids) == [annas, "Revoked", "Revoked", "Pending"]


@pytest.mark.slow
def test_a_removed_member_loses_access_on_the_next_request(world, agency, denis, team):
    open_page = world.browser(denis).get(f"{agency.url}/invite")
    confirmation = team.click("Денис").click(REMOVE)
    assert "Ни одно приглашение отозвано не будет" in confirmation.text
    assert "Больше не в команде: Денис" in confirmation.submit(REMOVE).text
    with world.unchanged():
        assert open_page.submit("Продолжить", phoneNumber=world.phone()).status_code == 403
        assert "Этого человека нет в команде" in confirmation.submit(REMOVE).text


def test_a_former_member_is_invited_back_as_an_agent(world, agency, olga, denis):
    remove(world.owner_api(agency), denis)
    former = olga.get(f"{agency.url}/team").click("Бывшие 1")
    former.submit("Позвать обратно: Денис").submit("Отправить приглашение")
    assert world.api(denis).accept(world.events()[-1].subject_id).status_code == 200
    assert roles_held(world, agency, denis) == {AGENT_ROLE_ID}
    assert olga.get(f"{agency.url}/team").all(".tabs a") == ["В команде 2", "Бывшие 0"]


def test_a_second_accept_does_not_change_who_invited_them(world, agency, olga, denis):
    anna = world.member(agency, name="Анна")
    for person in (anna, agency.owner):
        second = world.invite(agency, person.phone, by=denis, targetRoleId=agency.manager_role_id)
        world.api(person).accept(second)
    came_by = olga.get(f"{agency.url}/team").all("td.detail")[::2]
    assert came_by == ["Ольга Смирнова", "Ольга Смирнова", "Основатель"]


def test_a_nameless_member_goes_by_the_name_on_their_invitation(world, agency, olga):
    zoya = world.user()
    terms = {"inviteeName": "Зоя (с Авито)", "targetRoleId": agency.manager_role_id}
    world.api(zoya).accept(world.invite(agency, zoya.phone, **terms))
    assert olga.get(f"{agency.url}/team?q=зоя").all("td.who a") == ["Зоя (с Авито)"]

    her_own = world.invite(agency, by=zoya)
    assert "Зоя (с Авито)" in olga.get(f"{agency.url}/invitations").all("td.detail")[1]
    assert "Зоя" not in world.browser().open(f"/i/{her_own}").text, "it is the company's own note"


def test_a_nameless_manager_is_asked_for_a_name_before_inviting(world):
    company = world.company()
    form = world.browser(company.owner).get(f"{company.url}/invite")
    assert form.click("Указать имя").path == "/account"
