"""The event log: one append-only table that is the outbox and the history."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar
from uuid import UUID

from sqlalchemy import JSON, Identity, Index
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import Model
from portal.core.db.statements import Step, as_json
from portal.core.documents import Document
from portal.core.telemetry.tracing import current_trace


class Event(Model):
    __tablename__ = "events"
    __table_args__ = (
        Index("ux_events_position", "position", unique=True),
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


_GIVEN = (
    "type, subject_id, company_id, actor_id, api_key_id, payload, cause, traceparent, created_at"
)
_APPEND = f"""
INSERT INTO identity.events ({_GIVEN}, event_id) SELECT {_GIVEN}, gen_random_uuid()
FROM json_populate_recordset(NULL::identity.events, %(events)s) WHERE {{go_ahead}} RETURNING true
"""


class Payload(Document):
    event_type: ClassVar[str]

    company_id: UUID


@dataclass(frozen=True)
class Change:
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
    """Append events. The caller holds each subject's row lock, which keeps its events in order."""
    changes = tuple(each for each in changes if not isinstance(each.payload, _withheld.get()))
    if not changes:
        return
    for seen in _watchers.get():
        seen.extend(changes)
    recording(*changes).run()


def recording(*changes: Change) -> Step:
    traceparent, now = current_trace().parent, clock.now()
    rows = [
        {
            "type": change.payload.event_type,
            "subject_id": change.subject_id,
            "company_id": change.payload.company_id,
            "actor_id": change.actor_id,
            "api_key_id": change.actor_id and key_in_use.get(),
            "payload": change.payload,
            "cause": change.cause,
            "traceparent": traceparent,
            "created_at": now,
        }
        for change in changes
    ]
    return Step(_APPEND, {"events": as_json(rows)})
