"""Hands the log to its readers, in order and at least once.

A cursor over insert ids would lose events, because a lower id can commit later. So a sequencer
gives positions to rows that have committed, and each reader keeps a cursor over positions.
"""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import func, select, text
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock, prepared
from portal.core.database import Model, db, take_turns, transaction
from portal.core.events import Event

KAFKA, NOTIFICATIONS, WEBHOOKS = "kafka", "notifications", "webhooks"

BATCH_SIZE = 1000
LEASE = timedelta(seconds=20)  # how long a killed worker keeps its reader from the others


class EventReader(Model):
    __tablename__ = "event_readers"

    name: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]
    holder: Mapped[UUID | None]
    held_until: Mapped[datetime | None]


class Recorded(NamedTuple):
    """An event as readers get it. Ids and the payload stay text, which is how they leave."""

    position: int
    event_id: str
    type: str
    subject_id: str
    payload_json: str
    traceparent: str | None
    created_at: datetime


_UNREAD = """
SELECT position, event_id::text, type, subject_id::text, payload::text, traceparent, created_at
FROM identity.events WHERE position > $1 ORDER BY position LIMIT $2
"""
_FIRST_UNNUMBERED = "SELECT min(id) FROM identity.events WHERE position IS NULL"
# Not prepared: a plan made while the log is short would go on reading all of it.
_NUMBER = text(f"""
UPDATE identity.events
SET position = (SELECT coalesce(max(position), 0) FROM identity.events) + ranks.rank
FROM (
    SELECT id, row_number() OVER (ORDER BY id) AS rank
    FROM identity.events WHERE position IS NULL ORDER BY id LIMIT {5 * BATCH_SIZE}
) AS ranks
WHERE events.id = ranks.id
""")
_HAS_NEWS = f"""
SELECT ({_FIRST_UNNUMBERED}) IS NOT NULL
    OR (SELECT coalesce(max(position), 0) FROM identity.events)
     > (SELECT coalesce(max(position), 0) FROM identity.event_readers WHERE name = $1)
"""
_ENROL = "INSERT INTO identity.event_readers (name, position) VALUES ($1, 0) ON CONFLICT DO NOTHING"
_TAKE_LEASE = """
UPDATE identity.event_readers AS reader SET holder = $2, held_until = $4
WHERE name = $1 AND (holder IS NULL OR held_until < $3)
  AND reader.position < (SELECT max(position) FROM identity.events)
RETURNING position
"""
_MOVE = "UPDATE identity.event_readers SET position = $3 WHERE name = $1 AND position = $2"
_RELEASE = """
UPDATE identity.event_readers SET holder = NULL, held_until = NULL WHERE name = $1 AND holder = $2
"""


def read_next_batch(reader: str, handle: Callable[[Sequence[Recorded]], None]) -> bool:
    """Pass the reader's next events to `handle`, and say whether there were any.

    `handle` runs with no connection held. If it raises, the same events come again.
    """
    with transaction():
        if prepared.run(_HAS_NEWS, reader) == [(False,)]:  # all that an idle worker asks
            return False
        number_new_events()
    holder = uuid4()
    with transaction():
        position = _take_lease(reader, holder)
        if position is None:
            return False
        events = list(map(Recorded._make, prepared.run(_UNREAD, position, BATCH_SIZE)))
    reached = position
    try:
        handle(events)
        reached = events[-1].position
    finally:
        with transaction():
            # Even if the lease ran out meanwhile, or slow workers would never move.
            prepared.queue(_MOVE, reader, position, reached)
            prepared.queue(_RELEASE, reader, holder)
    return True


def number_new_events() -> None:
    if prepared.run(_FIRST_UNNUMBERED) != [(None,)]:
        take_turns("event sequencer")
        db.session.execute(_NUMBER)


def last_position() -> int:
    return db.session.scalar(select(func.max(Event.position))) or 0


def position_of(reader: str) -> int:
    """The last position that it has dealt with."""
    return db.session.scalar(select(EventReader.position).where(EventReader.name == reader)) or 0


def backlog_of(reader: str) -> tuple[int, int, datetime | None]:
    """Its position, how many events it has not dealt with, and when the first of them happened."""
    position = position_of(reader)
    count, oldest = db.session.execute(
        select(func.count(), func.min(Event.created_at)).where(Event.position.is_(None))
    ).one()
    following = db.session.scalar(select(Event.created_at).where(Event.position == position + 1))
    return position, count + last_position() - position, following or oldest


def rewind(reader: str, to: int) -> int:
    """Never forward, which would skip events. Returns where the reader was."""
    row = db.session.get(EventReader, reader, with_for_update=True)
    if row is None:
        return 0
    was, row.position = row.position, min(row.position, to)
    return was


def _take_lease(reader: str, holder: UUID) -> int | None:
    """The reader's position, unless it has nothing to read or another worker holds it."""
    now = clock.now()
    _, taken = prepared.run_each((_ENROL, reader), (_TAKE_LEASE, reader, holder, now, now + LEASE))
    return taken[0][0] if taken else None
