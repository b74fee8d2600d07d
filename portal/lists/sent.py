"""What became of a list. It outlives the draft, and holds nothing of the file but its name."""

import enum
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, Index, Select, Uuid, bindparam, func, select
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, defer, mapped_column

from portal.companies.access import Access
from portal.companies.built_once import built_once
from portal.core import clock
from portal.core.db.session import Model, db, is_one_of, references
from portal.invitations.models import Invitation, Status, is_overdue
from portal.invitations.reading.filters import invitations_seen_by
from portal.lists.drafts import Draft, DraftNotFound
from portal.sms.outcomes import SmsStatus
from portal.sms.queries import SmsState, deliveries

KEPT_FOR = timedelta(days=90)
NEWS_FOR = timedelta(days=3)


class SmsFate(enum.StrEnum):
    DELIVERED = "Delivered"
    SENT = "Sent"
    WAITING = "Waiting"
    NOT_DELIVERED = "NotDelivered"
    NOT_SENT = "NotSent"


class SentList(Model):
    __tablename__ = "sent_lists"
    __table_args__ = (Index("ix_sent_lists_company_id", "company_id", "sent_at"),)

    id: Mapped[UUID] = mapped_column(primary_key=True)  # the draft's
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    user_id: Mapped[UUID] = mapped_column(references("users"))
    source: Mapped[str]
    invitation_ids: Mapped[list[UUID]] = mapped_column(ARRAY(Uuid), deferred=True)
    sent_at: Mapped[datetime]  # its latest part


@dataclass(frozen=True)
class Totals:
    answers: Counter[Status]
    sms: Counter[SmsFate]
    phones: set[str]


def note_sent(draft: Draft, invitation_ids: Sequence[UUID]) -> None:
    """Adds the invitations to the list's record. The draft is locked."""
    sent = db.session.get(SentList, draft.id) or SentList(
        id=draft.id,
        company_id=draft.company_id,
        user_id=draft.user_id,
        source=draft.source,
        invitation_ids=[],
    )
    sent.invitation_ids, sent.sent_at = [*sent.invitation_ids, *invitation_ids], clock.now()
    db.session.add(sent)


def latest_lists(access: Access, count: int, within: timedelta = KEPT_FOR) -> list[SentList]:
    return list(_latest(access, since=clock.now() - within, most=count).scalars())


def find_list(access: Access, list_id: UUID) -> SentList | None:
    return db.session.scalar(select(SentList).where(_seen_by(access), SentList.id == list_id))


def get_list(access: Access, list_id: UUID) -> SentList:
    if sent := find_list(access, list_id):
        return sent
    raise DraftNotFound


def draft_of(sent: SentList) -> Draft | None:
    """The draft, for how far the sending has got. Without its rows, which are the uploader's."""
    rows = (Draft.stored_lines, Draft.stored_rows, Draft.confirmed_rows, Draft.corrections)
    return db.session.get(Draft, sent.id, options=[defer(each, raiseload=True) for each in rows])


def came_from(access: Access, list_id: UUID) -> ColumnElement[bool]:
    ids = select(func.unnest(SentList.invitation_ids))
    return Invitation.id.in_(ids.where(_seen_by(access), SentList.id == list_id))


def totals_of(access: Access, sent: SentList) -> Totals:
    query = select(Invitation.id, Invitation.phone_number, Invitation.status, is_overdue())
    rows = db.session.execute(
        query.where(invitations_seen_by(access), is_one_of(Invitation.id, sent.invitation_ids))
    ).all()
    statuses = {id_: Status.EXPIRED if overdue else status for id_, _, status, overdue in rows}
    return Totals(
        Counter(statuses.values()),
        Counter(_fate(sms, statuses[id_]) for id_, sms in deliveries(statuses).items()),
        {phone for _, phone, _, _ in rows},
    )


@built_once
def _latest(access: Access) -> Select[SentList]:
    query = select(SentList).where(_seen_by(access), SentList.sent_at > bindparam("since"))
    latest = query.order_by(SentList.sent_at.desc()).limit(bindparam("most"))
    return latest.execution_options(prepare=True)


def _seen_by(access: Access) -> ColumnElement[bool]:
    """Picks the manager's lists: if limited, only their own, as a file's name may tell too much."""
    of_the_company = SentList.company_id == access.company.id
    if access.is_limited:
        return of_the_company & (SentList.user_id == access.user_id)
    return of_the_company


def _fate(sms: SmsState, status: Status) -> SmsFate:
    if sms.has_arrived:
        return SmsFate.DELIVERED
    if sms.status is SmsStatus.SENT:
        return SmsFate.SENT
    if sms.status in (SmsStatus.FAILED, SmsStatus.UNKNOWN):
        return SmsFate.NOT_DELIVERED
    will_go = sms.status is not SmsStatus.CANCELLED and status is Status.PENDING and not sms.stop
    return SmsFate.WAITING if will_go else SmsFate.NOT_SENT
