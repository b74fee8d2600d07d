"""SMSC takes an SMS with a bad sender's name, and says so only when it is asked later."""

from collections import Counter
from datetime import timedelta

import pytest

from portal.sms.sender import delivery_reports
from tests.support.sms import DELIVERED, messages

pytestmark = pytest.mark.slow

REFUSED = {"status": 23, "err": 243}


@pytest.fixture
def a_list(world, agency, smsc):
    phones = [world.phone() for _ in range(8)]
    for phone in phones:
        world.invite(agency, phone)
    world.work()
    return phones


@pytest.fixture
def wait(world, travel):
    def minutes(count):
        for _ in range(count):
            travel(seconds=61)
            world.work()

    return minutes


def holds(world):
    return [cause for (cause,) in world.rows("SELECT cause FROM notifications.holds")]


def test_the_list_waits_under_a_hold_and_goes_once_the_name_is_mended(world, smsc, a_list, wait):
    smsc.on_question = REFUSED
    wait(4)
    assert holds(world) == ["status 23: the sender is refused"]
    assert Counter(messages(world, "status"))["Failed"] == 2  # it takes three to tell
    assert len(smsc.phones) <= len(a_list) + 4  # a try now and then, and not the list again

    smsc.on_question = DELIVERED
    wait(5)
    assert (holds(world), Counter(messages(world, "status"))) == ([], {"Delivered": 6, "Failed": 2})


def test_one_operators_refusal_holds_nobody(world, smsc, a_list, wait, monkeypatch):
    monkeypatch.setattr(delivery_reports, "_RECORD_EVERY", timedelta(minutes=1))  # as one batch
    refusing = {phone.removeprefix("+") for phone in a_list[:-2]}
    smsc.on_question = lambda request: REFUSED if request.form["phone"] in refusing else DELIVERED
    wait(2)

    assert (holds(world), len(smsc.phones)) == ([], len(a_list))
    assert Counter(messages(world, "status")) == {"Delivered": 2, "Failed": 6}
