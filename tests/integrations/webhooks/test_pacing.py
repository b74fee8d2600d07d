from datetime import UTC, datetime, timedelta

import pytest

from portal.core import outgoing_http
from portal.integrations.webhooks import deliveries, endpoints
from portal.integrations.webhooks.retries import rest_after, with_jitter
from tests.support.fake_provider import Reply
from tests.support.integrations import INVITATION_CHANGED

NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("status", "retry_after", "seconds"),
    [
        (500, None, 1),
        (429, None, 30),
        (502, None, 30),
        (504, "soon", 30),
        (503, "120", 120),
        (429, "0", 1),
        (503, "-5", 1),
        (503, "9" * 30, 3600),
        (503, "Mon, 04 Jan 2027 12:10:00 GMT", 600),
        (503, "Mon Jan  4 12:10:00 2027", 600),
        (429, "Sun, 03 Jan 2027 12:00:00 GMT", 1),
        (503, "Fri, 31 Dec 9999 23:59:59 GMT", 3600),
    ],
)
def test_a_receiver_rests_as_it_asks_within_bounds(status, retry_after, seconds):
    reply = outgoing_http.Reply(status, b"", retry_after)
    assert rest_after(reply, NOW) == timedelta(seconds=seconds)


def test_jitter_spreads_retries_and_never_hastens_one():
    delays = {with_jitter(timedelta(seconds=100)).total_seconds() for _ in range(50)}
    assert len(delays) > 1
    assert 100 <= min(delays) <= max(delays) <= 110


@pytest.fixture
def resting(world, agency, receiver):
    receiver.server.reply(Reply(status=503, headers=[("Retry-After", "1800")]))
    world.invite(agency)
    world.work()
    return receiver


@pytest.mark.slow
def test_retry_after_holds_back_the_receivers_other_events_too(world, agency, resting, travel):
    world.invite(agency)
    travel(minutes=20)
    world.work()
    assert len(resting.server.requests) == 1

    travel(minutes=11)
    world.work()

    assert len(resting.taken) == 2


@pytest.mark.parametrize("action", ["a test", "a replay", "a new address"])
def test_whoever_has_mended_the_receiver_need_not_wait(world, resting, travel, action):
    moved = {"url": f"{resting.server.url}/new", "types": [INVITATION_CHANGED]}
    resting.do(
        *{
            "a test": [deliveries.queue_test],
            "a replay": [deliveries.replay_undelivered],
            "a new address": [endpoints.edit_endpoint, moved],
        }[action]
    )
    travel(seconds=10)
    world.work()

    assert INVITATION_CHANGED in [message["type"] for message in resting.taken]
