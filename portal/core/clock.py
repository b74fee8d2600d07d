"""The portal's one source of time."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

_offset = timedelta()


def now() -> datetime:
    return datetime.now(UTC) + _offset


@contextmanager
def set_back(by: timedelta) -> Iterator[None]:
    """Moves the whole process in time: for sample data and tests, never while serving."""
    global _offset
    _offset -= by
    try:
        yield
    finally:
        _offset += by
