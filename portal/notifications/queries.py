"""What a manager sees of the SMS."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from uuid import UUID

from sqlalchemy import ColumnElement, any_, exists, func, select
from sqlalchemy.orm import aliased

from portal.core import clock
from portal.core.database import db, is_one_of
from portal.invitations.inviting import LONGEST_LIFE
from portal.invitations.model import Invitation, Status, has_status
from portal.notifications.messages import Kind, Message
from portal.notifications.outcomes import SmsStatus
from portal.notifications.stops import WrongPerson

NOT_DELIVERED = (SmsStatus.FAILED, SmsStatus.UNKNOWN, SmsStatus.CANCELLED)


@dataclass(frozen=True)
class Delivery:
    """Where an invitation's SMS stand."""

    status: SmsStatus | None = None
    flagged_at: datetime | None = None  # when its reader said "this is not me"

    @property
    def is_trouble(self) -> bool:
        return self.status in NOT_DELIVERED


def deliveries(invitation_ids: Collection[UUID]) -> dict[UUID, Delivery]:
    latest = select(Message.invitation_id, Message.status).where(
        is_one_of(Message.invitation_id, invitation_ids), _is_latest()
    )
    flags = select(WrongPerson.invitation_id, WrongPerson.created_at).where(
        is_one_of(WrongPerson.invitation_id, invitation_ids)
    )
    statuses = dict(db.session.execute(latest).all())
    flagged = dict(db.session.execute(flags).all())
    return {id_: Delivery(statuses.get(id_), flagged.get(id_)) for id_ in invitation_ids}


def messages_about(invitation_id: UUID) -> list[Message]:
    query = select(Message).where(Message.invitation_id == invitation_id)
    return list(db.session.scalars(query.order_by(Message.created_at)))


def not_delivered(company_id: UUID) -> ColumnElement[bool]:
    """Invitations that still wait, though their SMS failed or reached the wrong person."""
    now = clock.now()  # the bounds in time change nothing, but keep the whole past out of the query
    failed = select(Message.invitation_id).where(
        Message.company_id == company_id,
        Message.status.in_(NOT_DELIVERED),
        Message.stale_at > now,
        _is_latest(),
    )
    flagged = select(WrongPerson.invitation_id).where(WrongPerson.created_at > now - LONGEST_LIFE)
    troubled = func.array(failed.union_all(flagged).scalar_subquery())  # worked out once
    return has_status(Status.PENDING) & (Invitation.id == any_(troubled))


def count_delivered(company_id: UUID) -> int:
    """Invitations of which at least one SMS arrived."""
    query = select(func.count(Message.invitation_id.distinct())).where(
        Message.company_id == company_id, Message.status == SmsStatus.DELIVERED
    )
    return db.session.scalar(query) or 0


def count_sent_since(company_id: UUID, since: datetime) -> int:
    query = select(func.count()).where(Message.company_id == company_id, Message.sent_at >= since)
    return db.session.scalar(query) or 0


@cache
def _is_latest() -> ColumnElement[bool]:
    later = aliased(Message)
    return _speaks(Message) & ~exists().where(
        later.invitation_id == Message.invitation_id,
        later.created_at > Message.created_at,
        _speaks(later),
    )


def _speaks(message: type[Message]) -> ColumnElement[bool]:
    """A dropped resend or a reminder that has not left says nothing new about the invitation."""
    return (
        (message.kind == Kind.INVITATION)
        | message.sent_at.is_not(None)
        | ((message.kind == Kind.RESEND) & (message.status == SmsStatus.QUEUED))
    )
