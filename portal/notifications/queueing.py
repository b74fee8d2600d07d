"""Puts codes, first invitations and reminders in the queue."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.dialects.postgresql import insert

from portal.accounts.codes import CODE_LIFETIME, Challenge
from portal.companies.models import Company, CompanyStatus
from portal.companies.spells import Source
from portal.core import clock
from portal.core.database import db, is_one_of, transaction
from portal.core.documents import Document
from portal.core.event_readers import NOTIFICATIONS, Recorded, read_next_batch
from portal.core.tracing import current_trace
from portal.invitations.events import InvitationChanged
from portal.invitations.model import Invitation, Status, has_status
from portal.notifications.messages import Kind, Message, cancel_waiting
from portal.notifications.outcomes import Channel, Reason
from portal.notifications.stops import stops_by_invitation
from portal.notifications.texts import code_text
from portal.settings import current_settings

REMIND_BEFORE_EXPIRY = timedelta(days=2)
REMIND_IF_LONGER_THAN = timedelta(days=4)
_BATCH_SIZE = 1000
_ONE_BY_ONE = {Source.FORM, Source.JOIN_LINK}

_caught: ContextVar[list[Message]] = ContextVar("caught codes")


class _Gist(Document):
    """All that is needed of an event from our own log."""

    id: UUID
    status: Status


Heard = tuple[InvitationChanged | _Gist, str | None]  # an event and its traceparent


def queue_code(challenge: Challenge, code: str, kind: Kind = Kind.CODE) -> None:
    now = clock.now()
    message = Message(
        kind=kind,
        phone_number=challenge.phone,
        code_text=code_text(code, challenge.purpose),
        challenge=challenge.key,
        asked_from=challenge.address,
        traceparent=current_trace().parent,
        created_at=now,
        due_at=now,
        stale_at=now + CODE_LIFETIME,
    )
    db.session.add(message)
    _caught.get([]).append(message)


@contextmanager
def catching_the_code() -> Iterator[list[Message]]:
    """Holds the code that the block queues, or nothing for a decoy, to go by another channel."""
    token = _caught.set([])
    try:
        yield _caught.get()
    finally:
        _caught.reset(token)


def send_by(channel: Channel, ask: Callable[[], None]) -> None:
    """Every channel has the same limits, since `ask` is the one way to a code."""
    with catching_the_code() as caught:
        ask()
    for message in caught:
        message.channel = channel


def handle_events(heard: Sequence[Heard]) -> None:
    """The same for the log and for Kafka. An event only says which invitation to look at."""
    traces = {event.id: trace for event, trace in heard if event.status is Status.PENDING}
    if traces and sends_invitations():
        wanted = is_one_of(Invitation.id, traces) & Invitation.send_sms
        queue_about(wanted, Kind.INVITATION, traces=traces)
    if others := {event.id for event, _ in heard if event.status is not Status.PENDING}:
        ended = select(Invitation.id).where(
            is_one_of(Invitation.id, others), ~has_status(Status.PENDING)
        )
        cancel_waiting(Message.invitation_id.in_(ended), Reason.ENDED)


def read_from_log() -> bool:
    """Also runs while invitations are off, so that turning them on does not send the backlog."""

    def handle(events: Sequence[Recorded]) -> None:
        ours = [event for event in events if event.type == InvitationChanged.event_type]
        heard = [(_Gist.model_validate_json(e.payload_json), e.traceparent) for e in ours]
        with transaction():
            handle_events(heard)

    return read_next_batch(NOTIFICATIONS, handle)


def hold_first_sms(invitation_ids: Sequence[UUID], until: datetime) -> None:
    """Called with the invitations' creation, so their events find the SMS already queued."""
    if sends_invitations():
        wanted = {*invitation_ids} - stops_by_invitation(invitation_ids).keys()  # these never go
        queue_about(is_one_of(Invitation.id, wanted), Kind.INVITATION, not_before=until)


def queue_reminders() -> bool:
    """Says whether it queued any. The sender keeps them until daytime."""
    reminded = exists().where(Message.invitation_id == Invitation.id, Message.kind == Kind.REMINDER)
    wanted = select(Company.id).where(Company.reminds, Company.status == CompanyStatus.ACTIVE)
    due = select(Invitation.id).where(
        has_status(Status.PENDING),
        Invitation.expires_at <= clock.now() + REMIND_BEFORE_EXPIRY,
        Invitation.expires_at - Invitation.created_at > REMIND_IF_LONGER_THAN,
        Invitation.company_id.in_(wanted),
        Invitation.send_sms,
        ~reminded,
    )
    invitation_ids = db.session.scalars(due.limit(_BATCH_SIZE)).all()
    queue_about(is_one_of(Invitation.id, invitation_ids), Kind.REMINDER)
    return bool(invitation_ids)


def queue_about(
    which: ColumnElement[bool],
    kind: Kind,
    *,
    not_before: datetime | None = None,
    traces: Mapping[UUID, str | None] | None = None,
    by_hand: bool = False,
) -> None:
    now = clock.now()
    found = select(
        Invitation.id,
        Invitation.company_id,
        Invitation.phone_number,
        Invitation.expires_at,
        Invitation.source,
    ).with_for_update(read=True, key_share=True)  # or a phone being erased could be copied
    rows = [
        {
            "kind": kind,
            "reason": Reason.NIGHT if not_before else None,
            "daytime_only": bool(not_before) or kind is Kind.REMINDER,
            "is_bulk": not (by_hand or (kind is Kind.INVITATION and source in _ONE_BY_ONE)),
            "phone_number": phone,
            "company_id": company_id,
            "invitation_id": invitation_id,
            "traceparent": traces[invitation_id] if traces else current_trace().parent,
            "created_at": now,
            "due_at": not_before or now,
            "stale_at": expires_at,  # `is_current_in` relies on this
        }
        for invitation_id, company_id, phone, expires_at, source in db.session.execute(
            found.where(which).order_by(Invitation.id)  # two workers must not deadlock
        )
    ]
    if rows:
        statement = insert(Message).on_conflict_do_nothing().execution_options(render_nulls=True)
        db.session.execute(statement, rows)


def sends_invitations() -> bool:
    return current_settings().notifications != "off"
