"""What a manager sees of the SMS."""

from collections.abc import Collection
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
    func,
    select,
)

from portal.accounts.codes import Challenge
from portal.companies.access import Access
from portal.companies.built_once import built_once
from portal.core import clock
from portal.core.db.session import LongArray, db
from portal.invitations.models import Invitation, Status, has_status
from portal.invitations.reading.filters import invitations_seen_by
from portal.sms.models import Message, MessageKind, is_current_in
from portal.sms.outcomes import Channel, Reason, SmsStatus
from portal.sms.progress import HAS_ARRIVED, PROGRESS_WHILE_LIVE, Progress, stopped_at
from portal.sms.stops import STOPS_THE_INVITATION, OptOut, WrongPerson

NOT_DELIVERED = (SmsStatus.FAILED, SmsStatus.UNKNOWN, SmsStatus.CANCELLED)

# An SMS that counts for its invitation: not a dropped resend or an unsent reminder.
_COUNTS = (
    (Message.kind == MessageKind.INVITATION)
    | Message.sent_at.is_not(None)
    | ((Message.kind == MessageKind.RESEND) & (Message.status == SmsStatus.QUEUED))
)


class SmsState(NamedTuple):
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
    """Finds invitations that still wait, though no SMS arrived, or one reached the wrong person."""
    return (Invitation.id == any_(_suspects(company_id))) & _waits_unreached(company_id)


def is_unreached(company_id: UUID) -> ColumnElement[bool]:
    """Like `not_delivered`, to test many rows that are read anyway: this form is a hash look-up."""
    suspects = select(func.unnest(_suspects(company_id)))
    return Invitation.id.in_(suspects) & _waits_unreached(company_id)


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
    its = select(Message.status).where(Message.invitation_id == Invitation.id, _COUNTS)
    return its.order_by(Message.created_at.desc()).limit(1).correlate(Invitation).scalar_subquery()


@built_once
def _undecided(access: Access) -> Select[int]:
    signed_in = stopped_at(Progress.SIGNED_IN, access.company.id)
    return select(func.count()).where(invitations_seen_by(access), signed_in)


@cache  # building it takes longer than running it
def _deliveries() -> Select[*tuple[Any, ...]]:
    return (
        select(Invitation.id, latest_sms_status(), WrongPerson.created_at, OptOut.reason)
        .add_columns(HAS_ARRIVED, PROGRESS_WHILE_LIVE)
        .outerjoin(WrongPerson, WrongPerson.invitation_id == Invitation.id)
        .outerjoin(OptOut, STOPS_THE_INVITATION)
        .where(Invitation.id == any_(bindparam("ids", type_=LongArray(Uuid))))
        .execution_options(prepare=True)
    )


def _suspects(company_id: UUID) -> ColumnElement[Any]:
    """An array of ids that is quick to make, and holds every invitation that is unreached."""
    failed = select(Message.invitation_id).where(
        is_current_in(company_id), Message.status.in_(NOT_DELIVERED)
    )
    return func.array(failed.correlate(None).union_all(_flagged(company_id)).scalar_subquery())


def _waits_unreached(company_id: UUID) -> ColumnElement[bool]:
    is_trouble = latest_sms_status().in_(NOT_DELIVERED) & ~HAS_ARRIVED
    return has_status(Status.PENDING) & (is_trouble | Invitation.id.in_(_flagged(company_id)))


def _flagged(company_id: UUID) -> Select[UUID]:
    stopped = select(Invitation.id).join(OptOut, STOPS_THE_INVITATION).correlate(None)
    return stopped.where(OptOut.company_id == company_id, OptOut.reason == Reason.WRONG_PERSON)
