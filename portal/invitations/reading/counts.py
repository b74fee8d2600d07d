"""How many invitations a company has in each status, however long its past.

One that has ended never changes its status or office. So the worker adds it to a stored count
as it enters it in the search index, and only the others are counted one by one.
"""

from collections import Counter
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Executable, func, null, select, union_all, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Access
from portal.companies.offices import NO_OFFICE
from portal.core import clock
from portal.core.db.session import Model, db, references
from portal.invitations.models import AWAITS_INDEX, CURRENT_STATUS, IS_PENDING, Invitation, Status
from portal.invitations.reading.filters import invitations_seen_by
from portal.invitations.reading.search import found_by

BATCH_SIZE = 200
_LEFT_ALONE = timedelta(hours=1)


class EndedCount(Model):
    """The number of a company's invitations that have `is_indexed`."""

    __tablename__ = "ended_invitation_counts"

    company_id: Mapped[UUID] = mapped_column(references("companies"), primary_key=True)
    office_id: Mapped[UUID] = mapped_column(primary_key=True)  # or `NO_OFFICE`
    status: Mapped[Status] = mapped_column(primary_key=True)
    count: Mapped[int]


def counting(access: Access, search: str, of_waiting: ColumnElement[Any]) -> Executable:
    """Selects a status, a count and this aggregate. A status may come in several rows.

    It is one statement, since the worker may be expiring or entering some.
    """
    one_by_one = select(CURRENT_STATUS.label("current"), func.count(), of_waiting)
    one_by_one = one_by_one.where(invitations_seen_by(access)).group_by("current")
    if search:
        return one_by_one.where(found_by(access, search))
    stored = select(EndedCount.status, EndedCount.count, null()).where(
        EndedCount.company_id == access.company.id, access.within_reach(EndedCount.office_id)
    )
    return union_all(one_by_one.where(IS_PENDING | AWAITS_INDEX), stored)


def index_next_batch() -> bool:
    """Enters ended invitations in the search index and the counts. Says whether there were any."""
    due = select(Invitation.id).where(
        AWAITS_INDEX, Invitation.updated_at < clock.now() - _LEFT_ALONE
    )
    batch = due.limit(BATCH_SIZE).with_for_update(key_share=True, skip_locked=True)
    entered = update(Invitation).where(Invitation.id.in_(batch)).values(is_indexed=True)
    keys = Invitation.company_id, func.coalesce(Invitation.office_id, NO_OFFICE), Invitation.status
    counts = Counter(map(tuple, db.session.execute(entered.returning(*keys))))
    if counts:  # in one order, or two workers could deadlock
        new = insert(EndedCount).values([(*key, counts[key]) for key in sorted(counts)])
        added = {"count": EndedCount.count + new.excluded["count"]}
        db.session.execute(new.on_conflict_do_update("pk_ended_invitation_counts", set_=added))
    return bool(counts)
