"""Refusals that may be about the account, a company's text or one number."""

from datetime import timedelta

import pytest

from portal.console.status import sms_queue
from portal.core import clock
from portal.sms.sender.outage_detection import REFUSALS_BEFORE_A_HOLD
from tests.support.fake_provider import fake_provider
from tests.support.races import at_once
from tests.support.sms import (
    FORBIDDEN,
    NO_MONEY,
    TAKEN,
    ask_for_code,
    invite_several,
    messages,
    metric,
    queue_only,
    worker_steps,
)

LOST = REFUSALS_BEFORE_A_HOLD - 1
HALF_AN_HOUR = timedelta(minutes=30)


class Doorman:
    """Refuses every login, and blocks as SMSC.ru says that it does."""

    def __init__(self):
        self.logins, self.has_blocked = [], False

    def __call__(self, _request):
        self.logins.append(clock.now())
        self.has_blocked |= sum(clock.now() - at <= HALF_AN_HOUR for at in self.logins) >= 5
        return {"error": "no", "error_code": 4 if self.has_blocked else 2}


@pytest.fixture
def one_at_a_time(world):
    world.configure(sms_concurrency=1)


def queue(world):
    with world.transaction():
        return sms_queue()


def drain(step):
    """One worker's, which remembers what it has seen."""
    names = ("queue-sms", "send-codes", "send-invitations", "check-sms")
    while [name for name in names if step[name]()]:
        pass


@pytest.mark.slow
def test_a_password_gone_wrong_never_earns_the_block(world, agency, smsc, travel):
    with worker_steps(world) as step:
        invite_several(world, agency, 3)  # these are to be asked about
        drain(step)
        smsc.on_send = smsc.on_question = doorman = Doorman()
        travel(minutes=1)
        invite_several(world, agency, 10)
        queue_only(world)
        for minute in range(0, 70, 2):
            if minute % 16 == 0:
                ask_for_code(world, world.user().phone)
            drain(step)
            travel(minutes=2)

    assert len(doorman.logins) > 2, "it keeps trying"
    assert not doorman.has_blocked
    assert queue(world).held_because == "error 2: wrong credentials"
    assert "Failed" not in messages(world)


@pytest.mark.slow
def test_three_workers_with_a_wrong_password_do_not_earn_it_either(world, agency, smsc, travel):
    smsc.on_send = doorman = Doorman()
    invite_several(world, agency, 20)
    queue_only(world)
    for _ in range(5):
        at_once(*[world.work] * 3)
        travel(minutes=8)

    assert len(doorman.logins) > 2
    assert not doorman.has_blocked


def test_a_block_names_its_likely_cause(world, agency, smsc):
    smsc.on_send = {"error": "ip is blocked", "error_code": 4}
    world.invite(agency)
    world.work()
    assert "wrong credentials" in queue(world).held_because


def test_nothing_is_asked_under_a_hold(world, agency, smsc, travel):
    world.invite(agency)
    world.work()
    smsc.on_send = NO_MONEY
    world.invite(agency)
    world.work()
    travel(minutes=5)

    world.work()

    assert smsc.questions == []


@pytest.mark.slow
@pytest.mark.usefixtures("one_at_a_time")
def test_like_refusals_hold_and_the_list_outlasts_a_night_of_them(world, agency, smsc, travel):
    smsc.on_send = FORBIDDEN
    invite_several(world, agency, LOST + 2)
    with worker_steps(world) as step:
        for _ in range(16):
            drain(step)
            travel(minutes=45)
        assert sorted(messages(world)) == ["Failed"] * LOST + ["Queued"] * 2

        smsc.on_send = TAKEN
        drain(step)

    assert messages(world).count("Sent") == 2
    assert queue(world).holds == []


@pytest.mark.usefixtures("one_at_a_time")
def test_like_refusals_of_two_companies_hold_everyone(world, agency, smsc):
    smsc.on_send = FORBIDDEN
    for company in (agency, world.company()):
        invite_several(world, company, 3)

    world.work()

    assert len(smsc.phones) == REFUSALS_BEFORE_A_HOLD
    assert "error 6" in queue(world).held_because


@pytest.mark.parametrize(("people", "is_held"), [(1, False), (REFUSALS_BEFORE_A_HOLD, True)])
def test_refused_codes_hold_only_if_they_are_different_peoples(
    world, smsc, travel, people, is_held
):
    smsc.on_send = FORBIDDEN
    phones = [world.user().phone for _ in range(people)]
    with worker_steps(world) as step:
        for turn in range(REFUSALS_BEFORE_A_HOLD):
            travel(minutes=3)
            ask_for_code(world, phones[turn % people])
            drain(step)

    assert len(smsc.phones) == REFUSALS_BEFORE_A_HOLD
    assert bool(queue(world).held_because) == is_held


@pytest.fixture
def held_agency(world, agency, smsc, one_at_a_time):
    smsc.on_send = lambda request: FORBIDDEN if "Дом у реки" in request.form["mes"] else TAKEN
    invite_several(world, agency, LOST + 3)
    world.work()
    return agency


@pytest.mark.slow
def test_one_companys_text_holds_only_it_and_starves_nobody(world, held_agency, smsc, travel):
    other = world.company()
    for _ in range(2):  # with its try not yet due, and due
        phones = [*invite_several(world, other, 3), world.user().phone]
        ask_for_code(world, phones[-1])
        world.work()
        assert set(phones) <= set(smsc.phones)
        travel(seconds=30)

    assert [hold.company_id for hold in queue(world).holds] == [held_agency.id]
    assert messages(world).count("Queued") == 3
    assert metric(world, "notifications_sms_queue_held") == 0
    assert metric(world, "notifications_sms_holds") == 1


@pytest.mark.slow
def test_a_text_refused_for_a_day_fails_and_its_hold_lapses(world, held_agency, travel):
    for hours in (0.75, 0.75):
        travel(hours=hours)
        world.work()
    for _ in range(3):
        travel(days=1)
        world.rows("UPDATE notifications.holds SET try_again_at = :now", now=clock.now())
        world.work()
    assert set(messages(world)) == {"Failed"}
    assert queue(world).holds

    travel(hours=2)

    assert queue(world).holds == []


@pytest.mark.slow
@pytest.mark.usefixtures("one_at_a_time", "noon")
@pytest.mark.parametrize(("code", "status"), [(230, "Failed"), (232, "Failed"), (231, "Queued")])
def test_a_limit_on_one_number_pauses_nobody(world, agency, monkeypatch, code, status):
    monkeypatch.setattr("portal.sms.sender.dispatching._PAUSE_WHEN_REFUSED_SECONDS", 3600)
    monkeypatch.setattr("portal.sms.sender.dispatching._FIRST_RETRY", timedelta(minutes=5))

    def entry(code):
        return {"status_code": 100, "sms": {"7": {"status_code": code, "sms_id": "7-1"}}}

    with fake_provider() as server:
        server.reply(*[entry(code)] * 4)
        server.always(entry(100))
        world.configure(sms_provider="smsru", sms_url=server.url)
        invite_several(world, agency, 6)
        world.work()

    assert sorted(messages(world)) == [status] * 4 + ["Sent"] * 2
    assert queue(world).holds == []


def test_what_was_taken_and_not_paid_for_holds_and_goes_again(world, agency, smsc, travel):
    world.invite(agency)
    world.work()
    smsc.on_question = {"status": 24}
    travel(minutes=1)
    world.work()
    assert "no money" in queue(world).held_because

    travel(seconds=30)
    world.work()

    assert (messages(world), smsc.texts[0]) == (["Sent"], smsc.texts[1])


def test_a_digest_whose_text_is_gone_is_not_sent_empty(world, agency, smsc, travel):
    world.invite(agency)
    world.work()
    world.rows("UPDATE notifications.sms_messages SET kind = 'Digest', invitation_id = NULL")
    smsc.on_question = {"status": 24}
    for _ in range(2):
        travel(minutes=1)
        world.work()

    assert (messages(world), len(smsc.texts)) == (["Failed"], 1)
