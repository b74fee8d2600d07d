"""What a manager sees of the SMS."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from uuid import UUID

from sqlalchemy import ColumnElement, any_, exists, func, select
from sqlalchemy.orm import aliased

from portal.accounts.codes import Challenge
from portal.core import clock
from portal.core.database import db, is_one_of
from portal.invitations.model import Invitation, Status, has_status
from portal.notifications.messages import Kind, Message
from portal.notifications.outcomes import Reason, SmsStatus
from portal.notifications.stops import (
    STOPS_THE_INVITATION,
    OptOut,
    WrongPerson,
    stops_by_invitation,
)

NOT_DELIVERED = (SmsStatus.FAILED, SmsStatus.UNKNOWN, SmsStatus.CANCELLED)


@dataclass(frozen=True)
class Delivery:
    """Where an invitation's SMS stand."""

    status: SmsStatus | None = None  # of the latest
    flagged_at: datetime | None = None  # when its reader said "this is not me"
    stop: Reason | None = None  # in force on its phone
    has_arrived: bool = False  # any of them

    @property
    def is_trouble(self) -> bool:
        return self.status in NOT_DELIVERED and not self.has_arrived


def deliveries(invitation_ids: Collection[UUID]) -> dict[UUID, Delivery]:
    latest = select(Message.invitation_id, Message.status, _has_arrived()).where(
        is_one_of(Message.invitation_id, invitation_ids), _is_latest()
    )
    flags = select(WrongPerson.invitation_id, WrongPerson.created_at).where(
        is_one_of(WrongPerson.invitation_id, invitation_ids)
    )
    rows = db.session.execute(latest).all()
    statuses = {id_: status for id_, status, _ in rows}
    arrived = {id_ for id_, _, has_arrived in rows if has_arrived}
    flagged, stops = dict(db.session.execute(flags).all()), stops_by_invitation(invitation_ids)
    return {
        id_: Delivery(statuses.get(id_), flagged.get(id_), stops.get(id_), id_ in arrived)
        for id_ in invitation_ids
    }


def latest_code_status(challenge: Challenge) -> SmsStatus | None:
    query = select(Message.status).where(
        Message.phone_number == challenge.phone, Message.challenge == challenge.key
    )
    return db.session.scalar(query.order_by(Message.created_at.desc()).limit(1))


def messages_about(invitation_id: UUID) -> list[Message]:
    query = select(Message).where(Message.invitation_id == invitation_id)
    return list(db.session.scalars(query.order_by(Message.created_at)))


def not_delivered(company_id: UUID) -> ColumnElement[bool]:
    """Invitations that still wait, though no SMS arrived, or one reached the wrong person."""
    now = (
        clock.now()
    )  # the bound in time changes nothing, but keeps the whole past out of the query
    failed = select(Message.invitation_id).where(
        Message.company_id == company_id,
        Message.status.in_(NOT_DELIVERED),
        Message.stale_at > now,
        _is_latest(),
        ~_has_arrived(),
    )
    flagged = (
        select(Invitation.id)
        .join(OptOut, STOPS_THE_INVITATION)
        .where(OptOut.company_id == company_id, OptOut.reason == Reason.WRONG_PERSON)
        .correlate(None)
    )
    troubled = func.array(failed.union_all(flagged).scalar_subquery())  # worked out once
    return has_status(Status.PENDING) & (Invitation.id == any_(troubled))


def count_unreached(company_id: UUID) -> int:
    """People, of whom each may have several such invitations."""
    people = select(func.count(Invitation.phone_number.distinct()))
    theirs = people.where(Invitation.company_id == company_id, not_delivered(company_id))
    return db.session.scalars(theirs).one()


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
def _has_arrived() -> ColumnElement[bool]:
    other = aliased(Message)
    return exists().where(
        other.invitation_id == Message.invitation_id, other.status == SmsStatus.DELIVERED
    )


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
