"""Puts codes, first invitations and reminders in the queue."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta
from uuid import UUID

from flask_babel import force_locale
from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.dialects.postgresql import insert

from portal.accounts.codes import CODE_LIFETIME, Challenge
from portal.accounts.users import User
from portal.companies.members.history import Source
from portal.companies.models import Company, CompanyInfo, CompanyStatus
from portal.core import clock
from portal.core.db.session import db, is_one_of, transaction
from portal.core.documents import Document
from portal.core.events.readers import NOTIFICATIONS, Recorded, read_next_batch
from portal.core.i18n import DEFAULT_LANGUAGE
from portal.core.phones import is_a_number
from portal.core.telemetry.tracing import current_trace
from portal.invitations.events import InvitationChanged
from portal.invitations.models import Invitation, Status, has_status
from portal.settings import current_settings
from portal.sms.models import Message, MessageKind, cancel_waiting
from portal.sms.outcomes import Reason
from portal.sms.stops import stops_by_invitation
from portal.sms.texts import code_text, news_text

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


def queue_code(challenge: Challenge, code: str, kind: MessageKind = MessageKind.CODE) -> None:
    now = clock.now()
    message = Message(
        kind=kind,
        phone_number=challenge.phone,
        text=code_text(code, challenge.purpose),
        challenge=challenge.key,
        code_hash=challenge.hash(code),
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


def handle_events(heard: Sequence[Heard]) -> None:
    """Queues first SMS and cancels those of ended invitations, for the log and Kafka alike.

    An event only says which invitation to look at.
    """
    traces = {event.id: trace for event, trace in heard if event.status is Status.PENDING}
    if traces and sends_invitations():
        wanted = is_one_of(Invitation.id, traces) & Invitation.send_sms
        queue_about(wanted, MessageKind.INVITATION, traces=traces)
    if others := {event.id for event, _ in heard if event.status is not Status.PENDING}:
        ended = select(Invitation.id).where(
            is_one_of(Invitation.id, others), ~has_status(Status.PENDING)
        )
        cancel_waiting(Message.invitation_id.in_(ended), Reason.ENDED)


def read_from_log() -> bool:
    """Handles the log's next events, even with invitation SMS off, so that no backlog builds up."""

    def handle(events: Sequence[Recorded]) -> None:
        ours = [event for event in events if event.type == InvitationChanged.event_type]
        heard = [(_Gist.model_validate_json(e.payload_json), e.traceparent) for e in ours]
        with transaction():
            handle_events(heard)

    return read_next_batch(NOTIFICATIONS, handle)


def hold_first_sms(invitation_ids: Sequence[UUID], until: datetime) -> None:
    """Queues first SMS for later, as the invitations are made, so their events queue no other."""
    if sends_invitations():
        wanted = {*invitation_ids} - stops_by_invitation(invitation_ids).keys()  # these never go
        queue_about(is_one_of(Invitation.id, wanted), MessageKind.INVITATION, not_before=until)


def queue_reminders() -> bool:
    """Queues due reminders, and says whether there were any. The sender waits for daytime."""
    reminded = exists().where(
        Message.invitation_id == Invitation.id, Message.kind == MessageKind.REMINDER
    )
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
    queue_about(is_one_of(Invitation.id, invitation_ids), MessageKind.REMINDER)
    return bool(invitation_ids)


def queue_about(
    which: ColumnElement[bool],
    kind: MessageKind,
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
            "daytime_only": bool(not_before) or kind is MessageKind.REMINDER,
            "is_bulk": not (by_hand or (kind is MessageKind.INVITATION and source in _ONE_BY_ONE)),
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


def queue_news(
    kind: MessageKind,
    company: CompanyInfo,
    manager: User,
    news: Callable[[], str],
    *,
    due_at: datetime,
    stale_at: datetime,
) -> None:
    """Queues a digest or a notice to a manager. `news` is called in the manager's language."""
    if not is_a_number(manager.phone_number):
        return
    with force_locale(manager.language or DEFAULT_LANGUAGE):
        text = news_text(company.name_in_sms, news(), current_settings().base_url)
    db.session.add(
        Message(
            kind=kind,
            phone_number=manager.phone_number,
            company_id=company.id,
            text=text,
            is_bulk=False,
            created_at=clock.now(),
            due_at=due_at,
            stale_at=stale_at,
        )
    )
