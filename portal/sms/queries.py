"""What a manager sees of the SMS."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Select,
    Uuid,
    any_,
    bindparam,
    exists,
    func,
    select,
)
from sqlalchemy.orm import aliased

from portal.accounts.codes import Challenge
from portal.companies.access import Access
from portal.companies.built_once import built_once
from portal.core import clock
from portal.core.db.session import LongArray, db
from portal.invitations.models import Invitation, Status, has_status
from portal.invitations.reading.filters import invitations_seen_by
from portal.sms.models import Message, MessageKind, is_current_in
from portal.sms.outcomes import Channel, Reason, SmsStatus
from portal.sms.progress import PROGRESS_WHILE_LIVE, Progress, stopped_at
from portal.sms.stops import STOPS_THE_INVITATION, OptOut, WrongPerson

NOT_DELIVERED = (SmsStatus.FAILED, SmsStatus.UNKNOWN, SmsStatus.CANCELLED)

_FLAGGED = (
    select(Invitation.id)
    .join(OptOut, STOPS_THE_INVITATION)
    .where(OptOut.reason == Reason.WRONG_PERSON)
    .correlate(None)
)


@dataclass(frozen=True)
class SmsState:
    """The state of an invitation's SMS."""

    status: SmsStatus | None = None  # of the latest
    flagged_at: datetime | None = None  # when its reader said "this is not me"
    stop: Reason | None = None  # in force on its phone
    has_arrived: bool = False  # any of them
    progress: str | None = None  # a `Progress`, while the invitation waits

    @property
    def is_trouble(self) -> bool:
        return self.status in NOT_DELIVERED and not self.has_arrived


def deliveries(invitation_ids: Collection[UUID]) -> dict[UUID, SmsState]:
    rows = (
        db.session.execute(_deliveries(), {"ids": list(invitation_ids)}) if invitation_ids else ()
    )
    return dict.fromkeys(invitation_ids, SmsState()) | {row[0]: SmsState(*row[1:]) for row in rows}


def latest_code_status(challenge: Challenge) -> SmsStatus | None:
    query = select(Message.status).where(
        Message.phone_number == challenge.phone,
        Message.challenge == challenge.key,
        Message.channel != Channel.CALL,
        Message.stale_at > clock.now(),
    )
    return db.session.scalar(query.order_by(Message.created_at.desc()).limit(1))


def messages_about(invitation_id: UUID) -> list[Message]:
    query = select(Message).where(Message.invitation_id == invitation_id)
    return list(db.session.scalars(query.order_by(Message.created_at)))


def not_delivered(company_id: UUID) -> ColumnElement[bool]:
    """Invitations that still wait, though no SMS arrived, or one reached the wrong person."""
    failed = select(Message.invitation_id).where(
        is_current_in(company_id), Message.status.in_(NOT_DELIVERED), _is_the_last_word()
    )
    flagged = _FLAGGED.where(OptOut.company_id == company_id)
    troubled = func.array(failed.union_all(flagged).scalar_subquery())  # worked out once
    return has_status(Status.PENDING) & (Invitation.id == any_(troubled))


class Unreached(NamedTuple):
    invitations: int
    people: int  # however many each has


def count_unreached(access: Access) -> Unreached:
    return Unreached(*_unreached(access).one())


def count_undecided(access: Access) -> int:
    """Counts the invitations whose person has proven the phone, and not answered."""
    return int(_undecided(access).scalar_one())


def counting_delivered(company_id: UUID, invitation_ids: Select[UUID]) -> Select[int]:
    """Counts those of the invitations of which at least one SMS arrived."""
    return select(func.count(Message.invitation_id.distinct())).where(
        Message.company_id == company_id,
        Message.status == SmsStatus.DELIVERED,
        Message.invitation_id == any_(func.array(invitation_ids.scalar_subquery())),
    )


def count_sent_since(company_id: UUID, since: datetime) -> int:
    is_since = Message.sent_at.between(since, clock.horizon())
    query = select(func.count()).where(Message.company_id == company_id, is_since)
    return db.session.scalar(query) or 0


def latest_sms_status() -> ColumnElement[SmsStatus]:
    """A column for a query of invitations."""
    its = select(Message.status).where(Message.invitation_id == Invitation.id, _speaks(Message))
    return its.order_by(Message.created_at.desc()).limit(1).correlate(Invitation).scalar_subquery()


@built_once
def _unreached(access: Access) -> Select[int, int]:
    counts = select(func.count(), func.count(Invitation.phone_number.distinct()))
    return counts.where(invitations_seen_by(access), not_delivered(access.company.id))


@built_once
def _undecided(access: Access) -> Select[int]:
    signed_in = stopped_at(Progress.SIGNED_IN, access.company.id)
    return select(func.count()).where(invitations_seen_by(access), signed_in)


@cache  # building it takes longer than running it
def _deliveries() -> Select[*tuple[Any, ...]]:
    its = select(Message.status).where(Message.invitation_id == Invitation.id)
    has_arrived = its.where(Message.status == SmsStatus.DELIVERED).exists()
    return (
        select(Invitation.id, latest_sms_status(), WrongPerson.created_at, OptOut.reason)
        .add_columns(has_arrived, PROGRESS_WHILE_LIVE)
        .outerjoin(WrongPerson, WrongPerson.invitation_id == Invitation.id)
        .outerjoin(OptOut, STOPS_THE_INVITATION)
        .where(Invitation.id == any_(bindparam("ids", type_=LongArray(Uuid))))
        .execution_options(prepare=True)
    )


@cache
def _is_the_last_word() -> ColumnElement[bool]:
    """True of an SMS if no other about its invitation has arrived, or tells of a later try."""
    other = aliased(Message)
    is_later = (other.created_at > Message.created_at) & _speaks(other)
    return _speaks(Message) & ~exists().where(
        other.invitation_id == Message.invitation_id,
        is_later | (other.status == SmsStatus.DELIVERED),
    )


def _speaks(message: type[Message]) -> ColumnElement[bool]:
    """True of an SMS that counts for its invitation: not a dropped resend or an unsent reminder."""
    return (
        (message.kind == MessageKind.INVITATION)
        | message.sent_at.is_not(None)
        | ((message.kind == MessageKind.RESEND) & (message.status == SmsStatus.QUEUED))
    )
