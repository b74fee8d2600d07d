"""A company's SMS that are about no invitation: to its staff and members, and to a new number."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import func, select

from portal.companies.access import Access
from portal.companies.locks import get_company
from portal.companies.members.staff_records import IS_WAITING, StaffRecord
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.paperwork.standing import phones_behind
from portal.sms.models import Message, MessageKind
from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.stops import stops_by_phone

KINDS = (MessageKind.STAFF, MessageKind.PAPERWORK, MessageKind.RECOVERY)


def queue_direct(
    kind: MessageKind,
    company_id: UUID,
    texts_by_phone: Mapping[str, str],
    *,
    stale_at: datetime,
    not_before: datetime | None = None,
) -> None:
    now = clock.now()
    db.session.add_all(
        Message(
            kind=kind,
            phone_number=phone,
            company_id=company_id,
            text=text,
            reason=Reason.NIGHT if not_before else None,
            daytime_only=bool(not_before),
            is_bulk=kind is not MessageKind.RECOVERY,
            created_at=now,
            due_at=not_before or now,
            stale_at=stale_at,
        )
        for phone, text in texts_by_phone.items()
    )


def texts_today(company_id: UUID, phones: Collection[str]) -> Counter[str]:
    """Counts the company's SMS to each phone that went within a day, or still wait."""
    is_recent = Message.sent_at.between(clock.now() - timedelta(days=1), clock.horizon())
    query = select(Message.phone_number, func.count()).where(
        Message.company_id == company_id,
        is_one_of(Message.phone_number, phones),
        is_recent | (Message.status == SmsStatus.QUEUED),
    )
    return Counter(dict(db.session.execute(query.group_by(Message.phone_number)).all()))


def why_not_at_all(company_id: UUID, messages: Sequence[Message]) -> dict[Message, Reason]:
    """Of one company's direct messages, as the sender takes them: the reason for each to drop."""
    phones = [message.phone_number for message in messages]
    waiting = select(StaffRecord.phone_number).where(
        StaffRecord.company_id == company_id,
        IS_WAITING,
        is_one_of(StaffRecord.phone_number, phones),
    )
    stops = stops_by_phone(company_id, phones)
    everyone = Access.through([], UUID(int=0), get_company(company_id))
    still_to_act = {
        MessageKind.STAFF: {*db.session.scalars(waiting)},
        MessageKind.PAPERWORK: {*phones_behind(everyone, phones)},
    }

    def reason_for(message: Message) -> Reason | None:
        if message.phone_number not in still_to_act.get(message.kind, phones):
            return Reason.ENDED
        return Reason.STALE if clock.now() >= message.stale_at else stops.get(message.phone_number)

    return {message: reason for message in messages if (reason := reason_for(message))}
