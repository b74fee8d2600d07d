"""A company's own note that someone already works there. It gives no access until they confirm.

These are the rows and the steps that admitting and removing need. The actions are in `staff`.
"""

import enum
from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Index, String, delete, func, select, update
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Access
from portal.companies.members.history import HAS_ENDED, MembershipPeriod
from portal.companies.models import CompanyInfo, Membership, agent_role_id
from portal.core import clock
from portal.core.db.session import Model, db, is_one_of, references
from portal.core.events.log import Change, Payload, record
from portal.core.text import search_key


class StaffStatus(enum.StrEnum):
    WAITING = "Waiting"
    CONFIRMED = "Confirmed"
    DECLINED = "Declined"  # it stays on the list, so that the next upload does not ask again
    REMOVED = "Removed"


class StaffRecord(Model):
    __tablename__ = "staff_records"
    __table_args__ = (
        Index(
            "ux_staff_records_listed",
            *("company_id", "phone_number"),
            unique=True,
            postgresql_where="status IN ('Waiting', 'Declined')",
        ),
        Index(None, "company_id", "status", "joined_at", "id"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    phone_number: Mapped[str] = mapped_column(String(32), index=True)
    status: Mapped[StaffStatus]
    name: Mapped[str | None]
    search_key: Mapped[str]
    target_role_id: Mapped[UUID] = mapped_column(references("role_definitions"))
    office_id: Mapped[UUID | None] = mapped_column(references("offices"))
    external_id: Mapped[str | None]
    email: Mapped[str | None]
    approved_email: Mapped[str | None]  # as on a membership
    joined_at: Mapped[datetime]
    new_person: Mapped[bool]  # as on an invitation
    role_given_by: Mapped[UUID | None] = mapped_column(references("users"))  # none for a key
    user_id: Mapped[UUID | None] = mapped_column(references("users"), index=True)  # who answered
    created_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]

    @property
    def is_waiting(self) -> bool:
        return self.status is StaffStatus.WAITING

    def rename(self, name: str | None) -> None:
        self.name, self.search_key = name, search_key(name or "")


class StaffRecordEnded(Payload):
    """For the record of removals alone. It is never published, and names nobody."""

    event_type = "portal.staff-record-ended"

    status: StaffStatus
    user_id: UUID | None


IS_WAITING = StaffRecord.status == StaffStatus.WAITING
IS_LISTED = StaffRecord.status.in_([StaffStatus.WAITING, StaffStatus.DECLINED])


def staff_seen_by(access: Access) -> ColumnElement[bool]:
    """The records within this manager's reach. Every read of them for one uses it."""
    return (StaffRecord.company_id == access.company.id) & access.within_reach(
        StaffRecord.office_id
    )


def lock_records(*which: ColumnElement[bool]) -> Sequence[StaffRecord]:
    query = select(StaffRecord).where(*which).order_by(StaffRecord.id)
    locked = query.with_for_update(key_share=True).execution_options(populate_existing=True)
    return db.session.scalars(locked).all()


def waiting_record(company: CompanyInfo, phone: str) -> StaffRecord | None:
    return next(iter(waiting_records(company, [phone])), None)


def waiting_records(company: CompanyInfo, phones: Collection[str]) -> Sequence[StaffRecord]:
    """Locks and gives them. A company that has never had one is not asked."""
    if not company.has_staff_records:
        return []
    theirs = is_one_of(StaffRecord.phone_number, phones)
    return lock_records(StaffRecord.company_id == company.id, theirs, IS_WAITING)


def hand_over(staff: StaffRecord, membership: Membership, *, is_joining: bool) -> None:
    """Ends the record of someone who is now a member. Its place in the headcount becomes theirs."""
    if is_joining:
        membership.joined_at = staff.joined_at
        db.session.flush()
        last_left = select(func.max(MembershipPeriod.ended_at)).where(
            MembershipPeriod.membership_id == membership.id, HAS_ENDED
        )
        db.session.execute(
            update(MembershipPeriod)
            .where(MembershipPeriod.staff_record_id == staff.id)
            .values(
                staff_record_id=None, membership_id=membership.id, office_id=membership.office_id
            )
            .values(began_at=max(filter(None, (staff.joined_at, db.session.scalar(last_left)))))
        )
    staff.user_id = membership.user_id
    end_records([staff], StaffStatus.CONFIRMED, membership.user_id)


def end_records(records: Sequence[StaffRecord], status: StaffStatus, actor_id: UUID | None) -> None:
    """Takes locked records out of the headcount. Only the phone stays, for a stop or a report."""
    if not records:
        return
    theirs = is_one_of(MembershipPeriod.staff_record_id, [each.id for each in records])
    db.session.execute(delete(MembershipPeriod).where(theirs))
    for each in records:
        each.status, each.ended_at = status, clock.now()
        each.external_id = each.email = each.approved_email = None
        if status is not StaffStatus.DECLINED:  # the manager must see who said no
            each.rename(None)
    record(*(Change(each.id, StaffRecordEnded.taken_from(each), actor_id) for each in records))


def make_agents(company: CompanyInfo, which: ColumnElement[bool]) -> None:
    """Takes their role from waiting records, where an invitation would be revoked."""
    if company.has_staff_records:
        theirs = update(StaffRecord).where(StaffRecord.company_id == company.id, IS_WAITING, which)
        db.session.execute(theirs.values(target_role_id=agent_role_id()))
