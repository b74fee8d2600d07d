"""Who was in which office when. For the report: a membership keeps only its latest opening."""

import enum
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import Index, select, update
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Access
from portal.companies.models import Membership
from portal.core import clock
from portal.core.db.session import Model, db, is_one_of, references

A_HIRE_ACCEPTS_WITHIN = timedelta(days=31)  # of starting work


class Source(enum.StrEnum):
    FORM = "Form"
    LIST = "List"
    JOIN_LINK = "JoinLink"
    API = "Api"
    INBOUND_HOOK = "InboundHook"
    UNKNOWN = "Unknown"  # with no invitation, or from before this was recorded


class CameBy(NamedTuple):
    recruiter_id: UUID | None = None  # a member, or a company's key
    source: Source = Source.UNKNOWN


class MembershipPeriod(Model):
    """A member's stay in one office. A move begins another, and is no leaving or joining."""

    __tablename__ = "team_spells"
    __table_args__ = (
        Index(  # with all that the report reads
            None,
            *("company_id", "began_at", "id"),
            postgresql_include=[
                *("ended_at", "is_joining", "is_leaving"),
                *("office_id", "recruiter_id", "source"),
            ],
        ),
        Index(
            "ux_team_spells_open", "membership_id", unique=True, postgresql_where="ended_at IS NULL"
        ),
        Index(
            "ux_team_spells_staff_record",
            "staff_record_id",
            unique=True,
            postgresql_where="staff_record_id IS NOT NULL",
        ),
        Index(None, "membership_id", postgresql_where="ended_at IS NOT NULL"),
        Index(None, "company_id", "ended_at", postgresql_where="ended_at IS NOT NULL"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID]
    # It has one of these two: a staff record's period passes to the membership that confirms it.
    membership_id: Mapped[UUID | None] = mapped_column(references("agent_memberships"))
    staff_record_id: Mapped[UUID | None] = mapped_column(references("staff_records"))
    office_id: Mapped[UUID | None]
    recruiter_id: Mapped[UUID | None]
    source: Mapped[Source]
    began_at: Mapped[datetime]
    is_joining: Mapped[bool]
    ended_at: Mapped[datetime | None]
    is_leaving: Mapped[bool] = mapped_column(server_default="false")
    end_reason: Mapped[str | None]  # the membership's, which moves here when the person returns


HAS_ENDED = MembershipPeriod.ended_at.is_not(None)


def begin_period(membership: Membership, came_by: CameBy, *, is_joining: bool = True) -> None:
    db.session.flush()  # the membership may be new
    db.session.add(period_of(membership, came_by, is_joining=is_joining))


def period_of(
    membership: Membership, came_by: CameBy, *, is_joining: bool = True
) -> MembershipPeriod:
    """An unsaved period that begins now."""
    return MembershipPeriod(
        id=uuid4(),
        company_id=membership.company_id,
        membership_id=membership.id,
        office_id=membership.office_id,
        began_at=clock.now(),
        is_joining=is_joining,
        **came_by._asdict(),
    )


def end_periods(membership_ids: Collection[UUID], *, is_leaving: bool = True) -> list[CameBy]:
    ended = (
        update(MembershipPeriod)
        .where(
            is_one_of(MembershipPeriod.membership_id, membership_ids),
            MembershipPeriod.ended_at.is_(None),
        )
        .values(ended_at=clock.now(), is_leaving=is_leaving)
        .returning(MembershipPeriod.recruiter_id, MembershipPeriod.source)
    )
    return [CameBy(*row) for row in db.session.execute(ended)]


def keep_end_reason(membership: Membership) -> None:
    """Copies why they were removed to their last period, before the membership opens again."""
    theirs = MembershipPeriod.membership_id == membership.id
    last = select(MembershipPeriod.id).where(theirs, HAS_ENDED)
    last = last.order_by(MembershipPeriod.ended_at.desc()).limit(1)
    db.session.execute(
        update(MembershipPeriod)
        .where(MembershipPeriod.id == last.scalar_subquery())
        .values(end_reason=membership.end_reason)
    )


def past_removals(access: Access, membership: Membership) -> list[MembershipPeriod]:
    """Their earlier periods that ended with a reason, the latest first."""
    query = select(MembershipPeriod).where(
        MembershipPeriod.membership_id == membership.id,
        HAS_ENDED,
        MembershipPeriod.end_reason.is_not(None),
        access.within_reach(MembershipPeriod.office_id),
    )
    return list(db.session.scalars(query.order_by(MembershipPeriod.ended_at.desc())))


def move(membership: Membership, office_id: UUID | None) -> None:
    if office_id != membership.office_id:
        membership.office_id = office_id
        for came_by in end_periods([membership.id], is_leaving=False):
            begin_period(membership, came_by, is_joining=False)


def backdate(membership: Membership, joined_at: datetime) -> None:
    """Corrects the day of joining, and the first period with it unless that has ended by then.

    Someone who was here long before they accepted was no hire. A new one may start first.
    """
    periods = select(MembershipPeriod).where(MembershipPeriod.membership_id == membership.id)
    first = db.session.scalars(periods.order_by(MembershipPeriod.began_at).limit(1)).one()
    if first.ended_at is None or (joined_at < first.ended_at and not first.is_leaving):
        first.is_joining &= joined_at >= first.began_at - A_HIRE_ACCEPTS_WITHIN
        first.began_at = joined_at
    membership.joined_at = joined_at
