import pytest

from portal.invitations.links import short_id
from tests.support.api import problem
from tests.support.sms import PHONE, history, messages, queue_only, resend, sms_status

pytestmark = pytest.mark.usefixtures("noon")

FOR_GOOD = "Отклонить и больше не получать SMS от этой компании"


def link(invitation_id):
    return f"/i/{short_id(invitation_id)}"


def say_not_me(browser, invitation_id):
    return browser.get(link(invitation_id)).click("Это не я").submit("Да, не присылать SMS")


def invitation_texts(world):
    return [text for text in world.sms(PHONE) if "/i/" in text]


def test_this_is_not_me_stops_the_invitations_sms_and_does_not_decline(world, agency, travel):
    invitation_id = world.invite(agency, PHONE)
    world.work()

    with world.unchanged():
        page = say_not_me(world.browser(), invitation_id)

    assert page.heading == "SMS об этом приглашении больше не придут"
    travel(days=13)
    assert problem(resend(world, agency, invitation_id)) == (409, "IDENTITY_SMS_STOPPED")
    assert len(world.sms(PHONE)) == 1


def test_this_is_not_me_flags_the_row_for_the_manager(world, agency, manager):
    invitation_id = world.invite(agency, PHONE)
    world.invite(agency)

    say_not_me(world.browser(world.user()), invitation_id)

    troubled = manager.get(f"{agency.url}/invitations?status=NotDelivered")
    assert troubled.all(".sms-state") == ["«Это не я»"]
    assert "Получатель ответил «Это не я»" in history(manager, agency, invitation_id)
    assert "Повторить SMS" not in manager.page.text


def test_this_is_not_me_cancels_what_is_waiting_at_once(world, agency):
    invitation_id = world.invite(agency, PHONE)
    queue_only(world)

    say_not_me(world.browser(), invitation_id)

    assert sms_status(world, agency, invitation_id) == "Cancelled"
    assert world.sms(PHONE) == []


def test_a_forwarded_link_cannot_shut_out_the_real_invitee(world, agency):
    invitation_id = world.invite(agency, PHONE)
    say_not_me(world.browser(), invitation_id)
    world.invite(agency, PHONE, targetRoleId=agency.manager_role_id)

    assert len(invitation_texts(world)) == 1
    anna = world.user(PHONE, "Анна")
    world.browser(anna).get(link(invitation_id)).submit("Принять приглашение")
    assert world.invitation(invitation_id).status == "Accepted"


def test_only_a_post_about_a_live_invitation_flags(world, agency):
    live_id = world.invite(agency, PHONE)
    ended_id = world.ended_invitation(agency, world.user(), "Revoked")
    browser = world.browser()

    browser.get(f"{link(live_id)}/not-me")
    assert browser.post(f"{link(ended_id)}/not-me").status_code == 410

    assert world.rows("SELECT * FROM notifications.wrong_person_flags") == []


def test_whoever_proved_the_phone_can_stop_a_companys_sms_for_good(world, agency, manager, travel):
    first_id = world.invite(agency, PHONE)
    page = world.browser(world.user(PHONE)).get(link(first_id)).submit(FOR_GOOD)
    assert "SMS от этой компании больше не придут" in page.text
    assert world.invitation(first_id).status == "Declined"

    travel(days=2)
    second_id = world.invite(agency, PHONE)
    assert len(invitation_texts(world)) == 1
    assert "отказался от SMS вашей компании" in history(manager, agency, second_id)
    travel(days=13)
    assert problem(resend(world, agency, second_id)) == (409, "IDENTITY_SMS_STOPPED")

    world.invite(world.company("Соседи"), PHONE)
    assert ["Соседи" in text for text in invitation_texts(world)] == [False, True]


def test_stopping_a_company_cancels_its_other_waiting_sms(world, agency):
    invitation_id = world.invite(agency, PHONE)
    page = world.browser(world.user(PHONE)).get(link(invitation_id))
    world.invite(agency, PHONE, targetRoleId=agency.manager_role_id)
    queue_only(world)

    page.submit(FOR_GOOD)

    assert messages(world, "status, reason")[-1] == ("Cancelled", "OptedOut")


def test_a_company_cannot_dodge_the_stop_by_revoking_first(world, agency):
    invitation_id = world.invite(agency, PHONE)
    page = world.browser(world.user(PHONE)).get(link(invitation_id))
    world.owner_api(agency).revoke(invitation_id)

    assert "SMS от этой компании больше не придут" in page.submit(FOR_GOOD).text

    world.invite(agency, PHONE)
    assert len(invitation_texts(world)) == 1


def test_a_plain_decline_stops_nothing(world, agency):
    invitation_id = world.invite(agency, PHONE)
    world.browser(world.user(PHONE)).get(link(invitation_id)).submit("Отклонить")

    world.invite(agency, PHONE)

    assert len(invitation_texts(world)) == 2


@pytest.mark.parametrize("status", ["Pending", "Revoked"])
@pytest.mark.parametrize("is_signed_in", [False, True], ids=["anonymous", "another number"])
def test_nobody_else_can_stop_a_companys_sms(world, agency, is_signed_in, status):
    invitation_id = world.invite(agency, PHONE)
    if status == "Revoked":
        world.owner_api(agency).revoke(invitation_id)
    stranger = world.browser(world.user() if is_signed_in else None)

    with world.unchanged():
        page = stranger.post(f"{link(invitation_id)}/decline", {"forGood": "1"})

    assert "больше не придут" not in page.text
    assert world.rows("SELECT * FROM notifications.opt_outs") == []
