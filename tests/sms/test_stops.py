from io import BytesIO

import pytest

from portal.invitations.links import short_id
from tests.support.api import INVITATIONS, problem
from tests.support.lists import paste
from tests.support.sms import PHONE, history, messages, queue_only, resend, sms_status

pytestmark = pytest.mark.usefixtures("noon")

FOR_GOOD = "Отклонить и больше не получать SMS от этой компании"


def link(invitation_id):
    return f"/i/{short_id(invitation_id)}"


def say_not_me(browser, invitation_id):
    return browser.get(link(invitation_id)).click("Это не я").submit("Да, не присылать SMS")


def invitation_texts(world):
    return [text for text in world.sms(PHONE) if "/i/" in text]


@pytest.mark.slow
def test_this_is_not_me_stops_the_invitations_sms_and_does_not_decline(world, agency, travel):
    invitation_id = world.invite(agency, PHONE)
    world.work()

    before = world.invitation(invitation_id)
    page = say_not_me(world.browser(), invitation_id)

    assert world.invitation(invitation_id) == before
    assert page.heading == "SMS от этой компании больше не придут"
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


@pytest.mark.slow
def test_whoever_proved_the_phone_can_stop_a_companys_sms_for_good(world, agency, manager, travel):
    first_id = world.invite(agency, PHONE)
    world.work()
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
    world.work()
    page = world.browser(world.user(PHONE)).get(link(invitation_id))
    world.owner_api(agency).revoke(invitation_id)

    assert "SMS от этой компании больше не придут" in page.submit(FOR_GOOD).text

    world.invite(agency, PHONE)
    assert len(invitation_texts(world)) == 1


def test_a_plain_decline_stops_nothing(world, agency):
    invitation_id = world.invite(agency, PHONE)
    world.work()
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


class TestRule10:
    """A stop covers the phone and the company, whichever way it was made."""

    @pytest.fixture(params=["not me", "declined for good"])
    def stopped_id(self, request, world, agency, manager, travel):
        """An ended invitation, whose one SMS has gone."""
        invitation_id = world.invite(agency, PHONE, inviteeName="Анна", expiresInDays=1)
        world.work()
        if request.param == "not me":
            say_not_me(world.browser(), invitation_id)
        else:
            world.browser(world.user(PHONE)).get(link(invitation_id)).submit(FOR_GOOD)
        travel(days=2)
        return invitation_id

    def test_rule_10_no_invitation_role_or_reminder_sends(self, world, agency, stopped_id, travel):
        again = world.owner_api(agency).invite(PHONE, targetRoleId=str(agency.manager_role_id))
        world.work()
        assert sms_status(world, agency, again.json["invitationId"]) == "Cancelled"
        travel(days=13)
        assert len(invitation_texts(world)) == 1

    @pytest.mark.slow
    def test_another_company_still_does(self, world, stopped_id):
        world.invite(world.company(), PHONE)
        assert len(invitation_texts(world)) == 2

    @pytest.mark.slow
    def test_the_ended_row_keeps_its_mark(self, agency, manager, stopped_id):
        assert manager.get(f"{agency.url}/invitations").all(".sms-state.fault")

    @pytest.mark.slow
    def test_the_manager_is_warned_and_gets_the_link(self, world, agency, manager, stopped_id):
        check = manager.get(f"{agency.url}/invite").submit("Продолжить", phoneNumber=PHONE)
        assert "SMS не уйдёт" in check.all("main .notice")[0]
        assert not check.html.select(".sms")

        page = check.submit("Пригласить без SMS")

        assert page.all(".notice.success") == [
            "Приглашение создано без SMS. Передайте ссылку сами."
        ]
        assert "/i/" in page.html.select_one("#link")["value"]
        assert "Повторить SMS" not in page.all("button")

    @pytest.mark.slow
    def test_invite_again_goes_only_knowingly(self, world, agency, manager, stopped_id):
        with world.unchanged():
            bulk = manager.post(f"{agency.url}/invitations/invite-again", {"selected": stopped_id})
        assert "Пропущено: 1" in bulk.text
        page = manager.get(f"{agency.url}/invitations/{stopped_id}")
        assert "без SMS" in page.submit("Пригласить снова без SMS").all(".notice.success")[0]
        assert len(invitation_texts(world)) == 1

    @pytest.mark.slow
    def test_a_list_marks_it_and_leaves_it_out(self, world, agency, manager, stopped_id):
        preview = paste(manager, agency, PHONE, world.phone())
        assert "SMS не уйдёт" in preview.all("td.verdict")[0]
        assert preview.all("[name=confirm]") == [
            "Отправить 1 приглашение",
            "Пригласить вместе с отказавшимися: 2",
        ]
        file = {"file": (BytesIO(PHONE.encode()), "list.txt")}
        (row,) = world.owner_api(agency).post(f"{INVITATIONS}/previews", data=file).json["rows"]
        assert (row["verdict"], row["message"]) == ("New", preview.all("td.verdict")[0])

    @pytest.mark.slow
    def test_a_list_at_night_promises_it_no_sms(
        self, world, agency, manager, stopped_id, travel_to
    ):
        travel_to(23)
        result = paste(manager, agency, PHONE).submit("Пригласить вместе с отказавшимися: 1")
        assert "Не будут отправлены 1" in result.text
        assert "SMS уйдут" not in result.text
        world.work()
        assert messages(world)[-1] == "Cancelled"

    @pytest.mark.slow
    @pytest.mark.parametrize("where", ["link", "account"])
    def test_whoever_proves_the_phone_lifts_it(self, world, agency, stopped_id, where):
        stranger = world.browser(world.user())
        assert "больше не придут" in stranger.get(link(stopped_id)).text
        stranger.post(f"/account/stops/{agency.id}/lift")
        assert world.rows("SELECT * FROM notifications.opt_outs")

        anna = world.browser(world.user(PHONE))
        page = anna.get(link(stopped_id) if where == "link" else "/account")
        after = page.submit("Разрешить SMS")
        assert (after.path, after.heading) == (page.path, page.heading)
        assert "больше не придут" not in after.text

        world.invite(agency, PHONE)
        assert len(invitation_texts(world)) == 2


@pytest.mark.slow
def test_a_list_marks_whoever_declined_and_invites_them_only_if_asked(world, agency, manager):
    world.ended_invitation(agency, world.user(PHONE), "Declined")
    preview = paste(manager, agency, PHONE)
    assert preview.all("td.verdict") == ["Прошлое приглашение отклонено"]
    preview.submit("Пригласить вместе с отказавшимися: 1")
    assert len(invitation_texts(world)) == 1
