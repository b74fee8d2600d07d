"""A paused member keeps their place and has no access."""

import pytest

from tests.support.api import INVITATIONS, problem
from tests.support.apps import with_back_channel
from tests.support.integrations import company_key_api, key_api, receiving
from tests.support.staff import pause, resume
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import (
    HIRING,
    INTEGRATIONS,
    MEMBERS,
    leave,
    new_events,
    remove,
    roles_held,
    set_roles,
)


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


@pytest.fixture
def vera(world, agency):
    return world.member(agency, agency.manager_role_id)


def access_events(events):
    return [e.payload["roleIds"] for e in events if "user-access" in e.type]


def test_a_pause_takes_all_access_and_resuming_gives_it_back(world, agency, api, vera):
    hers, role_id = world.api(vera, agency), str(agency.manager_role_id)
    with new_events(world) as events:
        paused = pause(api, vera, reason="Отпуск").json
        assert pause(api, vera).json == paused
        assert hers.get(INVITATIONS).status_code == 403
        assert world.browser(vera).get(agency.url).status_code == 403
        assert resume(api, vera).json["paused"] is False

    assert (paused["paused"], paused["status"], paused["roleIds"], paused["permissions"]) == (
        True,
        "Active",
        [role_id],
        [],
    )
    assert access_events(events) == [[], [role_id]]
    assert not [event for event in events if "agent-membership" in event.type]
    assert hers.get(INVITATIONS).status_code == 200


@pytest.mark.slow
def test_it_signs_them_out_of_apps_and_after_resuming_they_sign_in_again(world, agency, api, vera):
    with with_back_channel(world, agency) as crm:
        browser = world.browser(vera)
        tokens, others = crm.sign_in(browser), crm.sign_in(world.browser(agency.owner))
        spare_code = crm.code(browser)
        pause(api, vera)
        world.work()

        assert (crm.is_shut_out(tokens), crm.is_shut_out(others)) == (True, False)
        assert crm.redeem(spare_code).status_code == 400
        assert {logout["sub"] for logout in crm.logouts} == {str(vera.id)}
        assert crm.verified(tokens["id_token"])["sid"] in {each["sid"] for each in crm.logouts}
        assert "Ваш доступ приостановлен" in browser.get(crm.url()).text

        resume(api, vera)
        assert crm.is_shut_out(tokens), "what a lost phone holds stays dead"
        assert crm.userinfo(crm.sign_in(browser)).json["sub"] == str(vera.id)


def test_it_stops_their_own_key_and_not_the_companys_that_they_made(world, agency, api):
    maker = world.member(agency, world.role(agency, HIRING, INTEGRATIONS))
    own, companys = key_api(world, agency, maker), company_key_api(world, agency, maker)

    def answers():
        return [key.invite(world.phone()).status_code for key in (own, companys)]

    pause(api, maker)
    assert answers() == [403, 201]
    resume(api, maker)
    assert answers() == [201, 201]


@pytest.mark.slow
def test_their_webhook_rests_and_then_gets_what_it_missed(world, agency, api):
    maker = world.member(agency, world.role(agency, HIRING, INTEGRATIONS))
    world.work()
    with receiving(world, agency, by=maker) as theirs, receiving(world, agency) as owners:
        pause(api, maker)
        missed = str(world.invite(agency))
        world.work()
        assert (theirs.server.requests, missed in owners.subjects) == ([], True)

        resume(api, maker)
        world.work()
        assert theirs.subjects.count(missed) == 1


def test_resuming_leaves_off_a_webhook_that_was_turned_off(world, agency, api, olga):
    maker = world.member(agency, world.role(agency, HIRING, INTEGRATIONS))
    with receiving(world, agency, by=maker) as theirs:
        olga.get(theirs.page_url).submit("Выключить")
        pause(api, maker)
        resume(api, maker)
        assert theirs.why_off == "ByHand"


def test_nothing_else_gives_access_meanwhile(world, agency, api, vera):
    pause(api, vera)
    with new_events(world) as events:
        world.member(agency, person=vera)
        set_roles(api, vera, agency.manager_role_id)
    assert access_events(events) == [[], []]
    assert world.api(vera, agency).get(INVITATIONS).status_code == 403


def test_removal_ends_the_kept_roles_and_the_pause(world, agency, api, vera):
    pause(api, vera)
    remove(api, vera)
    world.member(agency, person=vera)
    assert roles_held(world, agency, vera) == {AGENT_ROLE_ID}
    assert api.get(f"{MEMBERS}/{vera.id}").json["paused"] is False


def test_a_paused_manager_may_leave_and_sees_no_invitee_on_the_way(world, agency, api, vera):
    sent = world.invite(agency, by=vera, inviteeName="Кандидат")
    pause(api, vera)
    page = world.browser(vera).open(f"/account/leave/{agency.id}")
    assert "Кандидат" not in page.text
    page.submit("Покинуть компанию")
    assert (roles_held(world, agency, vera), world.invitation(sent).status) == (set(), "Revoked")


def test_rule_2_holds_for_what_a_paused_member_keeps(world, agency, api, vera):
    senior, hers = (
        world.member(agency, world.role(agency, HIRING, INTEGRATIONS)),
        world.api(vera, agency),
    )
    assert [pause(hers, who).status_code for who in (senior, agency.owner, vera)] == [403] * 3
    pause(api, senior)
    with world.unchanged():
        assert [act(hers, senior).status_code for act in (resume, remove)] == [403] * 2


def test_rule_6_a_paused_owner_does_not_count(world, agency, api, vera):
    set_roles(api, vera, OWNER_ROLE_ID)
    pause(api, vera)
    assert problem(leave(api, agency)) == (409, "IDENTITY_LAST_OWNER")


@pytest.mark.slow
def test_the_page_pauses_and_an_old_tab_does_not_resume_a_lost_phone(
    world, agency, api, olga, vera
):
    member = olga.get(f"{agency.url}/team/{vera.id}")
    paused = member.click("Приостановить").submit("Приостановить", reason="Отпуск")
    assert "Отпуск" in paused.text
    resume(api, vera)
    member.click("Телефон утерян").submit("Нового номера пока нет: только приостановить")
    assert "телефон утерян" in paused.submit("Вернуть доступ").text
