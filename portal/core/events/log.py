"""The event log: one append-only table that is the outbox and the history."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from itertools import chain, islice
from typing import Any, ClassVar, NamedTuple
from uuid import UUID

from sqlalchemy import JSON, Identity, Index
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import Model
from portal.core.db.statements import Step, run_each
from portal.core.documents import Document
from portal.core.telemetry.tracing import current_trace


class Event(Model):
    __tablename__ = "events"
    __table_args__ = (
        Index(
            "ux_events_position", "position", unique=True, postgresql_where="position IS NOT NULL"
        ),
        Index("ix_events_unnumbered", "id", postgresql_where="position IS NULL"),
        Index(None, "company_id", "created_at", "event_id"),
        Index(None, "subject_id"),
        Index("ix_events_feed", "company_id", "position", postgresql_where="position IS NOT NULL"),
    )

    id: Mapped[int] = mapped_column(Identity(), primary_key=True)
    position: Mapped[int | None]  # given after commit, by the sequencer
    event_id: Mapped[UUID]
    type: Mapped[str]
    subject_id: Mapped[UUID]
    company_id: Mapped[UUID]
    actor_id: Mapped[UUID | None]  # none for the operator and for scheduled jobs
    api_key_id: Mapped[UUID | None]  # with which the actor did it
    payload: Mapped[dict[str, Any]] = mapped_column(JSON)
    cause: Mapped[str | None]  # for history pages; never published
    traceparent: Mapped[str | None]
    created_at: Mapped[datetime]


# A line for each event, with tabs between its fields: JSON holds neither. Nested in one JSON
# value, the payloads would take longer to parse than the rows take to insert.
_APPEND = r"""
INSERT INTO identity.events (
    type, subject_id, company_id, actor_id, cause, payload,
    api_key_id, traceparent, created_at, event_id
)
SELECT field[1], field[2]::uuid, field[3]::uuid, field[4]::uuid, field[5], field[6]::json,
    CASE WHEN field[4] IS NOT NULL THEN %(api_key)s::uuid END, %(traceparent)s, %(recorded_at)s,
    gen_random_uuid()
FROM unnest(string_to_array(%(events)s, E'\n')) AS line, string_to_array(line, E'\t', '') AS field
WHERE {go_ahead} RETURNING true
"""
_AT_A_TIME = 500


class Payload(Document):
    event_type: ClassVar[str]

    company_id: UUID


class Change(NamedTuple):
    subject_id: UUID
    payload: Payload
    actor_id: UUID | None
    cause: str | None = None


_watchers: ContextVar[tuple[list[Change], ...]] = ContextVar("watchers", default=())
_withheld: ContextVar[tuple[type[Payload], ...]] = ContextVar("withheld", default=())

# Like the trace, it belongs to the whole request, and so to every event that the request records.
key_in_use: ContextVar[UUID | None] = ContextVar("key_in_use", default=None)


@contextmanager
def watching_changes() -> Iterator[list[Change]]:
    """Gives a list that fills with what the block records."""
    seen: list[Change] = []
    token = _watchers.set((*_watchers.get(), seen))
    try:
        yield seen
    finally:
        _watchers.reset(token)


@contextmanager
def withholding(*payloads: type[Payload]) -> Iterator[None]:
    """Records no event of these types in the block: for a change that its consumers made."""
    token = _withheld.set(payloads)
    try:
        yield
    finally:
        _withheld.reset(token)


def record(*changes: Change) -> None:
    """Appends events. The caller holds each subject's row lock, which keeps its events in order."""
    if wanted := _noted(changes):
        recording(*wanted).run()


def record_many(changes: Iterable[Change]) -> None:
    """Like `record`, for thousands: PostgreSQL stores some while the next are being made.

    So making them must not use the database.
    """
    waiting = iter(changes)
    first = list(islice(waiting, _AT_A_TIME))
    if len(first) < _AT_A_TIME:
        return record(*first)
    batches = chain([first], iter(lambda: list(islice(waiting, _AT_A_TIME)), []))
    values = (recording(*_noted(batch)).values for batch in batches)
    return run_each(_APPEND.format(go_ahead="true"), values)


def recording(*changes: Change) -> Step:
    shared = {"api_key": key_in_use.get(), "traceparent": current_trace().parent}
    lines = "\n".join(map(_line, changes))
    return Step(_APPEND, {"events": lines, "recorded_at": clock.now(), **shared})


def _noted(changes: Iterable[Change]) -> list[Change]:
    """Leaves out what is withheld, and shows the rest to the watchers."""
    withheld = _withheld.get()
    wanted = [change for change in changes if type(change.payload) not in withheld]
    for seen in _watchers.get():
        seen.extend(wanted)
    return wanted


def _line(change: Change) -> str:
    payload, actor = change.payload, change.actor_id.hex if change.actor_id else ""
    about = (payload.event_type, change.subject_id.hex, payload.company_id.hex, actor)
    return "\t".join((*about, change.cause or "", payload.model_dump_json()))
