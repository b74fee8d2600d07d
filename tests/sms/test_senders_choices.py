"""An invitation's language, and one that asks for no SMS."""

import pytest

from tests.support.sms import PHONE, resend, sms_status

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("noon")]


def test_an_english_invitation_is_english_in_every_sms_and_none_has_the_message(
    world, agency, travel
):
    invitation_id = world.invite(agency, PHONE, locale="en", message="Bring your passport")
    world.work()
    travel(days=1)
    resend(world, agency, invitation_id)
    world.work()
    travel(days=11)

    assert [text.rpartition(" ")[0] for text in world.sms(PHONE)] == [
        "You are invited to Дом у реки. Answer:",
        "You are invited to Дом у реки. Answer:",
        "Reminder: you are invited to Дом у реки. Answer:",
    ]


def test_an_unverified_company_is_nameless_in_english_too(world):
    world.invite(world.unverified(), PHONE, locale="en")
    assert world.sms(PHONE)[0].startswith("You are invited to an agency. ")


def test_no_sms_means_no_reminder_either(world, agency, travel):
    invitation_id, other = world.invite(agency, PHONE, sendSms=False), world.phone()
    world.invite(agency, other)
    world.work()
    travel(days=12)

    assert (len(world.sms(PHONE)), len(world.sms(other))) == (0, 2)
    assert sms_status(world, agency, invitation_id) is None


def test_a_manager_may_still_send_one_at_once(world, agency, manager):
    invitation_id = world.invite(agency, PHONE, sendSms=False)

    manager.get(f"{agency.url}/invitations/{invitation_id}").submit("Отправить SMS")

    assert len(world.sms(PHONE)) == 1
    assert resend(world, agency, invitation_id).status_code == 429
