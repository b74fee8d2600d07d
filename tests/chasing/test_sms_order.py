"""Which of a company's SMS go first, and when those held by the daily limit go."""

import pytest

from portal.sms.providers.file import written_sms
from tests.chasing.scenes import invite_many, set_zone, type_in, until
from tests.support.sms import PHONE, queue_only, resend

pytestmark = pytest.mark.slow


def sent(world):
    world.work()
    return [sms["to"] for sms in written_sms(world.settings.data_dir) if "/i/" in sms["text"]]


def test_sms_held_by_the_daily_limit_wait_for_the_morning(world, agency, travel):
    world.configure(sms_per_day=10, sms_concurrency=2)  # one is kept for codes
    travel(**until(12))
    invite_many(world, agency, 15)
    assert len(sent(world)) == 9
    travel(**until(3, 5))
    assert len(sent(world)) == 9
    world.invite(agency, PHONE)  # never held, so it goes at any hour
    assert sent(world)[9:] == [PHONE]
    travel(**until(9, 1))
    assert len(sent(world)) == 16


def test_they_go_when_the_day_renews_if_that_is_the_companys_daytime(world, agency, travel):
    set_zone(world, agency, "Asia/Vladivostok")
    world.configure(sms_per_day=10)
    travel(**until(12))
    invite_many(world, agency, 11)
    assert len(sent(world)) == 9
    travel(**until(3, 5))
    assert len(sent(world)) == 11


def test_a_hand_typed_invitation_goes_ahead_of_a_queued_list(world, agency, olga):
    world.configure(sms_concurrency=1)
    invite_many(world, agency, 5)
    queue_only(world)
    type_in(olga, agency, PHONE)
    queue_only(world)
    assert sent(world).index(PHONE) == 0


def test_a_resend_goes_ahead_of_a_queued_list(world, agency, travel):
    world.configure(sms_concurrency=1)
    invitation_id = world.invite(agency, PHONE)
    world.work()
    invite_many(world, agency, 5)
    queue_only(world)
    travel(minutes=2)
    resend(world, agency, invitation_id)
    assert sent(world)[:2] == [PHONE, PHONE]


def test_resending_a_queued_sms_moves_it_to_the_front_and_adds_none(world, agency, travel):
    world.configure(sms_concurrency=1)
    invite_many(world, agency, 5)
    queue_only(world)
    last = world.invite(agency, PHONE)
    queue_only(world)
    travel(minutes=2)
    resend(world, agency, last)
    phones = sent(world)
    assert (phones[0], len(phones)) == (PHONE, 6)
