from uuid import uuid4

import pytest

from tests.support.api import INVITATIONS, problem
from tests.support.races import at_once
from tests.support.sms import (
    NO_MONEY,
    PHONE,
    TAKEN,
    history,
    messages,
    resend,
    sms_status,
    worker_steps,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("noon")]


@pytest.fixture
def invited(world, agency, noon, travel):
    """An invitation whose SMS went a minute ago."""
    invitation_id = world.invite(agency, PHONE)
    world.work()
    travel(minutes=1)
    return invitation_id


def test_a_resend_repeats_the_text_and_changes_nothing_else(world, agency, invited):
    with world.unchanged():
        assert resend(world, agency, invited).status_code == 202
    assert sms_status(world, agency, invited) == "Queued"

    first, second = world.sms(PHONE)
    assert first == second
    assert sms_status(world, agency, invited) == "Sent"


def test_sms_are_at_least_a_minute_apart(world, agency, invited, travel):
    resend(world, agency, invited)
    travel(minutes=5)
    world.work()  # the minute counts from here

    refused = resend(world, agency, invited)
    assert problem(refused) == (429, "RATE_LIMITED")
    assert len(world.sms(PHONE)) == 2

    travel(seconds=int(refused.headers["Retry-After"]))
    assert resend(world, agency, invited).status_code == 202


def test_resends_at_the_same_moment_send_one_sms(world, agency, invited):
    answers = at_once(*[lambda: resend(world, agency, invited).status_code] * 4)

    assert sorted(answers) == [202, 429, 429, 429]
    assert len(world.sms(PHONE)) == 2


def test_resends_do_not_pile_up_behind_a_hold(world, agency, smsc, travel):
    smsc.on_send = NO_MONEY
    invitation_id = world.invite(agency, PHONE)
    world.work()
    for _ in range(3):
        travel(minutes=2)
        assert resend(world, agency, invitation_id).status_code == 202

    smsc.on_send = TAKEN
    world.work()

    assert messages(world) == ["Sent"]


def test_a_resend_before_the_event_is_heard_is_the_first_sms(world, agency, travel):
    invitation_id = world.invite(agency, PHONE)
    travel(minutes=1)

    assert resend(world, agency, invitation_id).status_code == 202
    assert len(world.sms(PHONE)) == 1


def test_a_send_whose_worker_died_does_not_swallow_a_resend(world, agency, invited):
    world.rows("UPDATE notifications.sms_messages SET status = 'Queued'")

    assert resend(world, agency, invited).status_code == 202

    with worker_steps(world) as step:
        step["send-invitations"]()
    assert len(world.sms_so_far(PHONE)) == 2


def test_the_invitations_page_resends(world, agency, manager, invited):
    page = manager.get(f"{agency.url}/invitations/{invited}").submit("Повторить SMS")
    assert "Поставлено в очередь SMS: 1." in page.text
    assert "SMS только что отправлено" in page.submit("Повторить SMS").text

    assert len(world.sms(PHONE)) == 2
    assert "Повторное SMS: отправлено" in history(manager, agency, invited)


def test_a_selection_resends_those_it_can_and_explains_the_rest(world, agency, manager, invited):
    fresh, foreign = world.invite(agency), world.invite(world.company())
    ended = world.ended_invitation(agency, world.user(), "Expired")
    selected = [str(id_) for id_ in (invited, fresh, foreign, ended)]

    page = manager.get(f"{agency.url}/invitations").submit("Повторить SMS", selected=selected)

    assert "Поставлено в очередь SMS: 1. Пропущено: 3." in page.text
    assert [id_ for kind, id_ in messages(world, "kind, invitation_id") if kind == "Resend"] == [
        invited
    ]


@pytest.mark.parametrize(
    ("status", "refusal"),
    [
        *(
            (s, (409, "IDENTITY_INVITATION_INVALID_STATUS"))
            for s in ("Accepted", "Declined", "Revoked")
        ),
        *((s, (410, "IDENTITY_INVITATION_EXPIRED")) for s in ("Expired", "Overdue")),
    ],
)
def test_an_ended_invitation_is_not_resent(world, agency, status, refusal):
    invitation_id = world.ended_invitation(agency, world.user(), status)

    assert problem(resend(world, agency, invitation_id)) == refusal
    assert messages(world) == []


def test_only_a_manager_of_the_active_company_resends(world, agency, invited):
    by_agent = world.api(world.member(agency), agency).post(f"{INVITATIONS}/{invited}/resend")
    not_found = (404, "IDENTITY_INVITATION_NOT_FOUND")

    assert problem(by_agent) == (403, "FORBIDDEN")
    assert problem(resend(world, world.company(), invited)) == not_found
    assert problem(resend(world, agency, uuid4())) == not_found
    world.suspend(agency)
    assert problem(resend(world, agency, invited)) == (409, "IDENTITY_COMPANY_SUSPENDED")
    assert messages(world, "kind") == ["Invitation"]
