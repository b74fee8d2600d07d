import pytest

from portal.invitations.links import short_id
from tests.support.api import problem
from tests.support.sms import PHONE, messages, queue_only, resend, sms_status


def test_the_pending_event_and_not_the_request_sends_the_sms(world, agency):
    invitation_id = world.owner_api(agency).invite(PHONE).json["invitationId"]
    assert sms_status(world, agency, invitation_id) is None

    queue_only(world)
    assert sms_status(world, agency, invitation_id) == "Queued"
    assert world.sms_so_far(PHONE) == []

    link = f"http://portal.test/i/{short_id(world.invitation(invitation_id).id)}"
    assert world.sms(PHONE) == [f"Вас пригласили в Дом у реки. Ответить: {link}"]
    assert sms_status(world, agency, invitation_id) == "Sent"


def test_an_invitation_gets_one_sms_however_often_its_event_arrives(world, agency):
    world.invite(agency, PHONE)

    for _ in range(3):
        assert len(world.sms(PHONE)) == 1
        assert world.rows("UPDATE identity.event_readers SET position = 0 RETURNING name")


@pytest.mark.slow
def test_a_new_invitation_to_the_same_phone_gets_its_own_sms_and_a_revoke_none(world, agency):
    first_id = world.invite(agency, PHONE)
    world.work()
    world.owner_api(agency).revoke(first_id)
    assert len(world.sms(PHONE)) == 1

    world.invite(agency, PHONE)
    assert len(set(world.sms(PHONE))) == 2


@pytest.mark.parametrize("ending", ["accept", "decline", "revoke", "expire"])
def test_no_sms_leaves_for_an_invitation_that_ended_in_the_queue(world, agency, travel, ending):
    anna, invitation_id = world.user(PHONE), world.invite(agency, PHONE)
    queue_only(world)
    {
        "accept": lambda: world.api(anna).accept(invitation_id),
        "decline": lambda: world.api(anna).decline(invitation_id),
        "revoke": lambda: world.owner_api(agency).revoke(invitation_id),
        "expire": lambda: travel(days=14),
    }[ending]()

    assert world.sms(PHONE) == []
    assert sms_status(world, agency, invitation_id) == "Cancelled"


def test_a_long_company_name_gives_way_to_the_link(world):
    invitation_id = world.invite(world.company("Дом " * 30), PHONE)

    (text,) = world.sms(PHONE)
    assert text.startswith("Вас пригласили в Дом Дом")
    assert text.endswith(f"/i/{short_id(invitation_id)}")
    assert len(text) <= 2 * 67


def test_with_notifications_off_only_codes_go_out(world, agency):
    world.configure(notifications="off")
    invitation_id = world.invite(agency, PHONE)
    world.api().post("/auth/codes", {"phoneNumber": PHONE})

    (text,) = world.sms(PHONE)
    assert text.endswith(f"@portal.test #{world.last_code(PHONE)}")
    assert sms_status(world, agency, invitation_id) is None
    assert len(world.events(invitation_id)) == 1


def test_with_notifications_off_nothing_is_resent_or_reminded(world, agency, noon, travel):
    world.configure(notifications="off")
    invitation_id = world.invite(agency, PHONE)
    travel(days=13)

    assert problem(resend(world, agency, invitation_id)) == (409, "IDENTITY_SMS_OFF")
    assert world.sms(PHONE) == []


def test_turning_notifications_on_sends_no_backlog(world, agency):
    world.configure(notifications="off")
    world.invite(agency, PHONE)
    world.work()
    world.configure(notifications="log")

    assert world.sms(PHONE) == []
    assert messages(world) == []
