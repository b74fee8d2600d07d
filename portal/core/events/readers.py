"""Hands the log to its readers, in order and at least once.

A cursor over insert ids would lose events, because a lower id can commit later. So a sequencer
gives positions to rows that have committed, and each reader keeps a cursor over positions.
"""

import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import BindParameter, ColumnElement, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import Model, advisory_lock, db, transaction
from portal.core.db.statements import Prepared, run
from portal.core.events.log import Event

CRM, KAFKA, NOTIFICATIONS, WEBHOOKS = "crm", "kafka", "notifications", "webhooks"

BATCH_SIZE = 1000
LEASE = timedelta(seconds=20)  # how long a killed worker keeps its reader from the others
SEQUENCER_PATIENCE_SECONDS = 1.0  # a running worker takes about a tenth of it
_LOOK_AGAIN_SECONDS = 0.03


class EventReader(Model):
    __tablename__ = "event_readers"

    name: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]
    holder: Mapped[UUID | None]
    held_until: Mapped[datetime | None]
    obstacles: Mapped[list[dict[str, str]] | None] = mapped_column(JSONB)  # until it next moves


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
FROM identity.events WHERE position > %(after)s ORDER BY position LIMIT %(most)s
"""
_FIRST_UNNUMBERED = "SELECT min(id) FROM identity.events WHERE position IS NULL"
_IS_UNNUMBERED = "SELECT true FROM identity.events WHERE id = %(id)s AND position IS NULL"
_NUMBER = f"""
UPDATE identity.events
SET position = (SELECT coalesce(max(position), 0) FROM identity.events) + ranks.rank
FROM (
    SELECT id, row_number() OVER (ORDER BY id) AS rank
    FROM identity.events WHERE position IS NULL ORDER BY id LIMIT {5 * BATCH_SIZE}
) AS ranks
WHERE events.id = ranks.id
"""
_TAKE_LEASE = """
INSERT INTO identity.event_readers AS reader (name, position, holder, held_until)
SELECT %(reader)s, 0, %(holder)s, %(until)s
WHERE EXISTS (SELECT FROM identity.events WHERE position IS NOT NULL)
ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until
WHERE (reader.holder IS NULL OR reader.held_until < %(now)s)
  AND reader.position < (SELECT max(position) FROM identity.events)
RETURNING position
"""
# It moves even if the lease ran out meanwhile, or slow workers would never move.
_MOVE_AND_RELEASE = """
UPDATE identity.event_readers
SET position = CASE WHEN position = %(was)s THEN %(reached)s ELSE position END,
    obstacles = CASE WHEN position <> %(was)s OR position = %(reached)s THEN obstacles END,
    holder = nullif(holder, %(holder)s),
    held_until = CASE WHEN holder <> %(holder)s THEN held_until END
WHERE name = %(reader)s
"""
_RENEW = """
UPDATE identity.event_readers SET held_until = %(until)s
WHERE name = %(reader)s AND holder = %(holder)s RETURNING true
"""

_holder = ContextVar[UUID]("holder")


def has_news(reader: str | BindParameter[str]) -> ColumnElement[bool]:
    """True while the log has events that the reader has not dealt with."""
    first_unnumbered = select(func.min(Event.id)).where(Event.position.is_(None)).scalar_subquery()
    last = select(func.max(Event.position)).scalar_subquery()
    reached = select(EventReader.position).where(EventReader.name == reader).scalar_subquery()
    return first_unnumbered.is_not(None) | (func.coalesce(last, 0) > func.coalesce(reached, 0))


_HAS_NEWS = Prepared(lambda: select(has_news(bindparam("reader"))))


def read_next_batch(reader: str, handle: Callable[[Sequence[Recorded]], None]) -> bool:
    """Pass the reader's next events to `handle`, and say whether there were any.

    `handle` runs with no connection held. If it raises, the same events come again.
    """
    if _HAS_NEWS(reader=reader) == [(False,)]:
        return False
    with transaction():
        number_new_events()
    holder, now = uuid4(), clock.now()
    with transaction():
        leased = run(_TAKE_LEASE, reader=reader, holder=holder, now=now, until=now + LEASE)
        if not leased:  # it has nothing to read, or another worker holds it
            return False
        ((position,),) = leased
        events = list(map(Recorded._make, run(_UNREAD, after=position, most=BATCH_SIZE)))
    reached = position
    _holder.set(holder)
    try:
        handle(events)
        reached = events[-1].position
    finally:
        with transaction():  # `handle` may have left one open by reading
            run(_MOVE_AND_RELEASE, reader=reader, holder=holder, was=position, reached=reached)
    return True


def keep_lease(reader: str) -> bool:
    """Renews the lease, for a `handle` that has to wait. False if another worker has taken over."""
    return bool(run(_RENEW, reader=reader, holder=_holder.get(), until=clock.now() + LEASE))


def note_obstacles(reader: str, obstacles: list[dict[str, str]]) -> None:
    """Keeps why the reader cannot go on, so that any process can tell an operator."""
    db.session.execute(
        update(EventReader).where(EventReader.name == reader).values(obstacles=obstacles)
    )


def obstacles_of(reader: str) -> list[dict[str, str]]:
    return db.session.scalar(select(EventReader.obstacles).where(EventReader.name == reader)) or []


def number_new_events() -> None:
    if run(_FIRST_UNNUMBERED) != [(None,)]:
        advisory_lock("event sequencer")
        run(_NUMBER)


def last_unnumbered(whose: ColumnElement[bool]) -> int | None:
    return db.session.scalar(select(func.max(Event.id)).where(Event.position.is_(None), whose))


def wait_for_position(event_id: int) -> None:
    """Waits, with no connection, until the event is numbered. If no worker comes, numbers it."""
    deadline = time.monotonic() + SEQUENCER_PATIENCE_SECONDS
    while run(_IS_UNNUMBERED, id=event_id):
        if time.monotonic() >= deadline:
            with transaction():
                number_new_events()
            return
        time.sleep(_LOOK_AGAIN_SECONDS)


def last_position() -> int:
    return db.session.scalar(select(func.max(Event.position))) or 0


def start_reader(reader: str) -> None:
    """Starts a reader at the log's end, for one that has no use for the past."""
    db.session.add(EventReader(name=reader, position=last_position()))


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
    """Moves the reader back, never forward, which would skip events. Returns where it was."""
    row = db.session.get(EventReader, reader, with_for_update=True)
    if row is None:
        return 0
    was, row.position = row.position, min(row.position, to)
    return was
