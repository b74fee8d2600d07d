import threading
from collections import Counter
from datetime import timedelta

import pytest

from portal.core import clock
from portal.sms.providers.smsc import SmscProvider
from portal.worker.schedule import running_worker
from tests.support.fake_provider import Hang
from tests.support.races import at_once
from tests.support.sms import (
    BAD_NUMBER,
    DELIVERED,
    GARBAGE,
    NEVER_GOT_IT,
    PHONE,
    TAKEN,
    THROTTLED,
    ask_for_code,
    invite_several,
    messages,
    metric,
    queue_only,
    sms_status,
    worker_steps,
)
from tests.support.waiting import DEADLINE, eventually, free_port

pytestmark = pytest.mark.slow


def test_a_code_goes_while_invitations_fill_every_line(world, agency, smsc, monkeypatch):
    # The first call is held up below, and the others would each wait for its login.
    monkeypatch.setattr("portal.sms.providers.smsc._WAIT_FOR_A_LOGIN_SECONDS", 0.05)
    world.configure(sms_concurrency=2)
    invite_several(world, agency, 5)
    code_has_gone = threading.Event()

    def take_only_the_code(request):
        if request.form["phones"] == agency.owner.phone:
            code_has_gone.set()
        code_has_gone.wait(DEADLINE)
        return TAKEN

    smsc.on_send = take_only_the_code
    with running_worker(world.app):
        eventually(lambda: len(smsc.phones) == 2)
        ask_for_code(world, agency.owner.phone)
        eventually(lambda: messages(world) == ["Sent"] * 6)

    assert smsc.phones.index(agency.owner.phone) == 2


def test_a_stale_code_is_dropped_and_wiped(world, agency, smsc, travel):
    ask_for_code(world, agency.owner.phone)
    travel(minutes=10)

    world.work()

    assert smsc.phones == []
    assert messages(world, "status, reason, code_text") == [("Cancelled", "Stale", None)]


@pytest.mark.parametrize("reply", [TAKEN, BAD_NUMBER, GARBAGE], ids=["sent", "failed", "unknown"])
def test_a_code_is_wiped_once_it_has_been_handed_over(world, agency, smsc, reply):
    smsc.on_send = reply
    ask_for_code(world, agency.owner.phone)

    world.work()

    assert smsc.phones == [agency.owner.phone]
    assert messages(world, "code_text") == [None]


def test_a_throttled_code_is_tried_again_unchanged(world, agency, smsc, travel):
    smsc.on_send = THROTTLED
    ask_for_code(world, agency.owner.phone)
    world.work()
    smsc.on_send = TAKEN
    travel(seconds=5)

    world.work()

    first, second = smsc.texts
    assert first == second
    assert messages(world) == ["Sent"]


def test_sends_run_together(world, agency, smsc):
    world.configure(sms_concurrency=4)
    invite_several(world, agency, 8)
    four_calls = threading.Barrier(4, timeout=DEADLINE)
    smsc.on_send = lambda _: (four_calls.wait(), TAKEN)[1]

    world.work()

    assert messages(world) == ["Sent"] * 8


def test_one_slow_call_holds_up_no_other(world, agency, smsc):
    world.configure(sms_concurrency=2)
    invite_several(world, agency, 6)
    is_first = iter([True])

    def answer_the_first_last(_):
        if next(is_first, False):
            eventually(lambda: len(smsc.phones) == 6)
        return TAKEN

    smsc.on_send = answer_the_first_last
    world.work()

    assert messages(world) == ["Sent"] * 6


def test_companies_take_turns(world, agency, smsc):
    world.configure(sms_concurrency=1)
    senders = dict.fromkeys(invite_several(world, agency, 6), "long list")
    queue_only(world)
    for name in ("second", "third"):
        senders |= dict.fromkeys(invite_several(world, world.company(name), 2), name)

    world.work()

    order = [senders[phone] for phone in smsc.phones]
    assert set(order[:3]) == set(order[3:6]) == {"long list", "second", "third"}
    assert order[6:] == ["long list"] * 4


def test_several_workers_send_each_sms_once(world, agency, smsc):
    phones = invite_several(world, agency, 12) + invite_several(world, world.company(), 12)
    ask_for_code(world, agency.owner.phone)
    queue_only(world)

    at_once(*[world.work] * 3)

    assert Counter(smsc.phones) == Counter([*phones, agency.owner.phone])


def test_a_temporary_failure_is_retried_ever_more_slowly(world, agency, smsc, travel):
    smsc.on_send = THROTTLED
    invitation_id = world.invite(agency, PHONE)
    waits = []
    for _ in range(10):
        before = clock.now()
        world.work()
        (due_at,) = messages(world, "due_at")
        waits.append((before, due_at, clock.now()))
        travel(seconds=(due_at - before).total_seconds())

    expected = [5, 10, 20, 40, 80, 160, 320, 640, 900, 900]
    for seconds, (before, due_at, after) in zip(expected, waits, strict=True):
        assert before <= due_at - timedelta(seconds=seconds) <= after
    assert sms_status(world, agency, invitation_id) == "Queued"

    smsc.on_send = TAKEN
    world.work()
    assert smsc.phones == [PHONE] * 11
    assert sms_status(world, agency, invitation_id) == "Sent"


def test_a_provider_that_cannot_be_reached_loses_nothing(world, agency, smsc, travel):
    world.configure(sms_url=f"http://127.0.0.1:{free_port()}")
    world.invite(agency, PHONE)
    world.work()
    assert messages(world, "status, reason") == [("Queued", "Retrying")]

    world.configure(**smsc.settings)
    travel(minutes=1)
    world.work()

    assert smsc.phones == [PHONE]


def test_a_refused_number_fails_alone_and_is_not_retried(world, agency, smsc, travel):
    smsc.on_send = lambda request: BAD_NUMBER if request.form["phones"] == PHONE else TAKEN
    refused_id, other_id = world.invite(agency, PHONE), world.invite(agency)
    world.work()
    travel(hours=1)
    world.work()

    assert len(smsc.phones) == 2
    assert [sms_status(world, agency, id_) for id_ in (refused_id, other_id)] == ["Failed", "Sent"]


@pytest.fixture(params=["time-out", "crash"])
def lost_send(request, world, agency, smsc, monkeypatch, travel):
    """An invitation whose SMS reached the provider, though no answer was recorded."""
    invitation_id = world.invite(agency, PHONE)
    if request.param == "time-out":
        smsc.on_send = Hang()
        world.configure(sms_timeout_seconds=0.5)
        world.work()
        world.configure(sms_timeout_seconds=10)
    else:
        send = SmscProvider.send
        with monkeypatch.context() as dying:
            dying.setattr(SmscProvider, "send", lambda *arguments: send(*arguments) and 1 / 0)
            with pytest.raises(ZeroDivisionError):
                world.work()
    smsc.on_send, smsc.on_question = TAKEN, GARBAGE
    travel(seconds=60)
    world.work()
    assert sms_status(world, agency, invitation_id) == "Unknown"
    return invitation_id


def test_a_lost_send_is_settled_by_asking(world, agency, smsc, lost_send, travel):
    smsc.on_question = DELIVERED
    travel(minutes=5)

    world.work()

    assert smsc.questions[-1]["id"] == str(*messages(world, "id"))
    assert sms_status(world, agency, lost_send) == "Delivered"
    assert smsc.phones == [PHONE]


def test_a_lost_send_is_never_repeated_on_a_guess(world, agency, smsc, lost_send, travel):
    for _ in range(4):
        travel(days=1)
        world.work()

    assert smsc.phones == [PHONE]
    assert messages(world, "status, check_at") == [("Unknown", None)]


def test_a_lost_send_goes_again_once_the_provider_is_sure_that_it_never_came(
    world, agency, smsc, lost_send, travel
):
    smsc.on_question = NEVER_GOT_IT
    world.rows("UPDATE notifications.sms_messages SET check_at = sent_at")
    world.work()
    assert (len(smsc.questions), smsc.phones) == (2, [PHONE]), "it may still be on its way there"

    travel(minutes=2)
    world.work()

    assert smsc.phones == [PHONE] * 2
    assert sms_status(world, agency, lost_send) == "Sent"
    assert metric(world, "notifications_sms_today") == 1


def test_never_got_it_counts_from_the_question_however_slow_the_answer(
    world, agency, smsc, lost_send, travel
):
    smsc.on_question = lambda request: travel(minutes=2) or NEVER_GOT_IT
    world.rows("UPDATE notifications.sms_messages SET check_at = sent_at")

    with worker_steps(world) as step:
        step["check-sms"]()

    assert len(smsc.questions) == 2
    assert sms_status(world, agency, lost_send) == "Unknown"


def test_a_new_provider_is_not_asked_about_the_old_ones_messages(world, agency, smsc, travel):
    smsc.on_send, smsc.on_question = GARBAGE, NEVER_GOT_IT
    world.configure(sms_provider="smsru")
    world.invite(agency, PHONE)
    world.work()
    world.configure(sms_provider="smsc")
    travel(minutes=5)

    world.work()

    assert (smsc.questions, smsc.phones, messages(world)) == ([], [], ["Unknown"])


def test_a_worker_that_is_stopped_finishes_the_sends_it_has_begun(world, agency, smsc):
    world.configure(sms_concurrency=2)
    invite_several(world, agency, 3)

    with worker_steps(world) as step:
        step["queue-sms"]()
        step["send-invitations"]()

    assert sorted(messages(world)) == ["Queued", "Sent", "Sent"]
