"""More reach is chosen and confirmed, never implied."""

import pytest

from portal.signin.phone_change import set_phone
from tests.support.api import COMPANY
from tests.support.lists import paste
from tests.support.offices import ask_to_join, join_link, manager_of, member_of, office
from tests.support.system_roles import OWNER_ROLE_ID
from tests.support.team import HIRING, MEMBERS, remove, roles_held, set_roles, statuses

SAVE_ROLES = "Сохранить роли"


@pytest.fixture
def centre(world, agency):
    return office(world, agency, "Центр")


@pytest.fixture
def browser(world, agency):
    return world.browser(agency.owner)


def limit_of(world, agency, person):
    return world.owner_api(agency).get(f"{MEMBERS}/{person.id}").json["managesOfficeIds"]


def newest_limit(world, agency):
    sql = "SELECT manages_office_ids::text[] FROM identity.company_invitations ORDER BY created_at"
    return world.rows(sql)[-1][0]


def test_rule_14_a_lists_manager_gets_only_their_office(world, agency, centre, browser):
    page = paste(browser, agency, "Имя;Телефон;Офис;Роль", f"Вера;{world.phone()};Центр;Менеджер")

    assert "Ведёт: Центр" in page.text
    page.submit("Отправить 1 приглашение")
    assert newest_limit(world, agency) == [centre]


def test_rule_14_so_does_one_invited_back(world, agency, centre, browser):
    remove(world.owner_api(agency), member_of(world, agency, centre, name="Вера"))
    check = browser.get(f"{agency.url}/team?status=Ended").submit("Позвать обратно")

    form = check.submit("Изменить")
    form.submit("Продолжить", targetRoleId=agency.manager_role_id).submit("Отправить приглашение")

    assert newest_limit(world, agency) == [centre]


def test_an_unticked_box_survives_change(world, agency, centre, browser):
    typed = {"phoneNumber": world.phone(), "targetRoleId": agency.manager_role_id}
    form = browser.get(f"{agency.url}/invite")
    check = form.submit("Продолжить", **typed, officeId=centre, onlyTheirOffice=[])

    check.submit("Изменить").submit("Продолжить").submit("Отправить приглашение")

    assert newest_limit(world, agency) is None


@pytest.mark.slow
def test_a_ticked_office_is_a_limit_and_lifting_it_asks(world, agency, centre, browser):
    manager = world.member(agency, agency.manager_role_id)
    edit = f"{agency.url}/team/{manager.id}/edit"
    assert "Ведёт: Вся компания" in browser.get(f"{agency.url}/team").text

    team = browser.get(edit).submit("Сохранить", managesOfficeIds=[centre])
    assert "Ведёт: Центр" in team.text

    question = browser.get(edit).submit("Сохранить", reach="all")
    assert "Будут управлять всей компанией: 1" in question.text
    assert limit_of(world, agency, manager) == [centre]
    question.submit("Сохранить")
    assert limit_of(world, agency, manager) is None


def test_a_demoted_managers_limit_shows_and_does_not_block(world, agency, centre, browser):
    demoted, api = manager_of(world, agency, centre), world.owner_api(agency)
    set_roles(api, demoted)

    assert "Ограничение, если дать роль" in browser.get(f"{agency.url}/team/{demoted.id}").text
    promoted = set_roles(api, demoted, OWNER_ROLE_ID)
    assert (promoted.status_code, limit_of(world, agency, demoted)) == (200, None)


def test_an_invitation_to_the_whole_company_beats_a_limit_left_over(world, agency, centre):
    demoted = manager_of(world, agency, centre)
    set_roles(world.owner_api(agency), demoted)

    world.member(agency, agency.manager_role_id, person=demoted)

    assert limit_of(world, agency, demoted) is None


def test_a_promotion_on_a_page_asks_and_keeps_to_the_office(world, agency, centre, browser):
    agent = member_of(world, agency, centre)
    page = browser.get(f"{agency.url}/team/{agent.id}")

    with world.unchanged():
        question = page.submit(SAVE_ROLES, roleIds=[agency.manager_role_id])

    assert "только своими офисами (Центр): 1" in question.text
    question.submit(SAVE_ROLES)
    assert limit_of(world, agency, agent) == [centre]


def test_a_promotion_keeps_the_limit_that_the_page_showed(world, agency, centre, browser):
    north = office(world, agency, "Север")
    agent = member_of(world, agency, centre)
    world.owner_api(agency).patch(f"{MEMBERS}/{agent.id}", managesOfficeIds=[north])

    page = browser.get(f"{agency.url}/team/{agent.id}")
    page.submit(SAVE_ROLES, roleIds=[agency.manager_role_id]).submit(SAVE_ROLES)

    assert limit_of(world, agency, agent) == [north]


def test_a_list_counts_managers_with_no_office_above_send(world, agency, centre, browser):
    page = paste(browser, agency, "Имя;Телефон;Офис;Роль", f"Вера;{world.phone()};;Менеджер")
    assert "Будут управлять всей компанией: 1." in page.all(".notice.warning")


def test_rule_14_making_owners_in_bulk_asks(world, agency, browser):
    people = [world.member(agency) for _ in range(2)]
    form = browser.post(f"{agency.url}/team/several/roles", {"selected": [p.id for p in people]})

    with world.unchanged():
        question = form.submit("Сохранить", give=OWNER_ROLE_ID)

    assert "Новых владельцев: 2" in question.text
    question.submit(SAVE_ROLES)
    assert all(OWNER_ROLE_ID in roles_held(world, agency, person) for person in people)


@pytest.mark.slow
def test_a_tick_on_a_role_counts_who_gains_and_acts_only_on_them(world, agency, browser):
    role_id = world.role(agency)
    holders = [world.member(agency, role_id) for _ in range(3)]
    question = browser.get(f"{agency.url}/roles/{role_id}").submit(
        "Сохранить", permissions=[HIRING]
    )
    assert "»: 3." in question.text

    world.member(agency, role_id)
    again = question.submit("Сохранить")

    assert "»: 4." in again.text
    assert world.api(holders[0], agency).get(MEMBERS).status_code == 403
    again.submit("Сохранить")
    assert world.api(holders[0], agency).get(MEMBERS).status_code == 200


class TestARequestFromANumberSinceLeft:
    @pytest.fixture
    def anna(self, world, agency):
        anna = world.user()
        ask_to_join(world, join_link(world, agency), "Анна", anna.phone)
        return anna

    def approve(self, world, agency):
        ((request_id,),) = world.rows("SELECT id FROM identity.join_requests")
        return world.owner_api(agency).post(f"{COMPANY}/join-requests/{request_id}/approve")

    def move(self, world, person):
        with world.transaction():
            set_phone(person.id, world.phone(), None)

    def test_is_withdrawn(self, world, agency, anna):
        self.move(world, anna)
        assert world.rows("SELECT status FROM identity.join_requests") == [("Withdrawn",)]

    def test_rule_12_is_never_approved(self, world, agency, anna):
        world.change_phone(anna, world.phone())  # as an earlier release left it
        assert self.approve(world, agency).status_code == 409
        assert world.count("company_invitations") == 0

    def test_loses_its_invitation(self, world, agency, anna):
        invitation_id = self.approve(world, agency).json["invitationId"]
        self.move(world, anna)
        assert statuses(world, invitation_id) == ["Revoked"]
