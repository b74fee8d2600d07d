"""When to call again after a failure, for webhooks and for apps' logouts."""

import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from portal.core.outgoing_http import NoReply, Reply

REST_AFTER_FAILURE = timedelta(seconds=1)  # or one that refuses at once would keep a worker busy
REST_WHEN_OVERLOADED = timedelta(seconds=30)
LONGEST_REST = timedelta(hours=1)  # whatever Retry-After says
LONGEST_CALL = timedelta(minutes=1)  # past any worker's lease, whatever its clock
JITTER = 0.1

_OVERLOADED = {429, 502, 504}


def with_jitter(delay: timedelta) -> timedelta:
    """The delay and a little more, so that what failed together does not return together."""
    return delay * random.uniform(1, 1 + JITTER)


def rest_after(outcome: Reply | NoReply | None, now: datetime) -> timedelta:
    """How long to leave the whole receiver alone after a failure."""
    if not isinstance(outcome, Reply):
        return REST_AFTER_FAILURE
    if (asked := _asked_for(outcome.retry_after or "", now)) is not None:
        return min(max(asked, REST_AFTER_FAILURE), LONGEST_REST)
    return REST_WHEN_OVERLOADED if outcome.status in _OVERLOADED else REST_AFTER_FAILURE


def _asked_for(retry_after: str, now: datetime) -> timedelta | None:
    with suppress(ValueError, OverflowError):
        if retry_after.isdecimal():
            return timedelta(seconds=min(int(retry_after), LONGEST_REST.total_seconds()))
        until = parsedate_to_datetime(retry_after)
        return until.replace(tzinfo=until.tzinfo or UTC) - now
    return None


def without_a_long_rest(free_at: datetime, now: datetime) -> datetime:
    """Cuts a long rest short, so that a mended receiver need not wait out its Retry-After."""
    return now if free_at > now + LONGEST_CALL else free_at  # a nearer time may be a call in flight
