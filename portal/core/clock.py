"""The portal's one source of time."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

TOLERANCE = timedelta(seconds=30)  # between two hosts' clocks

_offset = timedelta()


def now() -> datetime:
    return datetime.now(UTC) + _offset


def horizon() -> datetime:
    """The latest believable time. Anything later was recorded before the clock stepped back."""
    return now() + TOLERANCE


def is_recent(moment: datetime, within: timedelta) -> bool:
    """Whether the moment is within the span before now, and not beyond the horizon."""
    return now() - within < moment <= horizon()


@contextmanager
def set_back(by: timedelta) -> Iterator[None]:
    """Moves the whole process in time: for sample data and tests, never while serving."""
    global _offset
    _offset -= by
    try:
        yield
    finally:
        _offset += by
