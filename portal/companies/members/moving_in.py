"""Memberships of people who were in the team before the portal was. Many are stored at once."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import insert, select

from portal.accounts.users import User
from portal.companies.access import access_of_each
from portal.companies.events import Cause, MembershipChanged
from portal.companies.members.history import MembershipPeriod, Source
from portal.companies.members.memberships import record_access_of_each
from portal.companies.members.staff_records import (
    IS_WAITING,
    StaffRecord,
    StaffStatus,
    end_records,
    lock_records,
)
from portal.companies.models import CompanyInfo, Membership, MembershipStatus, RoleAssignment
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.events.log import Change, record


class ExistingMember(NamedTuple):
    membership_id: UUID
    user_id: UUID
    role_ids: frozenset[UUID]
    joined_at: datetime
    external_id: str | None


def move_in(company: CompanyInfo, people: Sequence[ExistingMember], *, announce: bool) -> None:
    """For people with no membership row yet. They count from `joined_at`, and never as hires."""
    if not people:
        return
    ours, now = {"company_id": company.id}, clock.now()
    opened = ours | {
        "status": MembershipStatus.ACTIVE,
        "version": 1,
        "member_version": int(not announce),
    }
    rows = {
        Membership: [
            opened
            | {
                "id": p.membership_id,
                "user_id": p.user_id,
                "joined_at": p.joined_at,
                "external_id": p.external_id,
            }
            for p in people
        ],
        RoleAssignment: [
            ours | {"user_id": p.user_id, "role_id": role_id, "created_at": now}
            for p in people
            for role_id in p.role_ids
        ],
        MembershipPeriod: [
            ours
            | {
                "membership_id": p.membership_id,
                "began_at": p.joined_at,
                "is_joining": False,
                "source": Source.UNKNOWN,
            }
            for p in people
        ],
    }
    for model, values in rows.items():
        if values:
            db.session.execute(insert(model).execution_options(render_nulls=True), values)
    if company.has_staff_records:  # or they would count twice
        phones = select(User.phone_number).where(is_one_of(User.id, [p.user_id for p in people]))
        theirs = (StaffRecord.company_id == company.id, StaffRecord.phone_number.in_(phones))
        end_records(lock_records(*theirs, IS_WAITING), StaffStatus.REMOVED, None)
    if announce:
        for each in people:
            told = MembershipChanged(
                id=each.membership_id,
                company_id=company.id,
                user_id=each.user_id,
                status=MembershipStatus.ACTIVE,
                invitation_id=None,
                version=1,
            )
            record(Change(each.membership_id, told, None, Cause.JOINED))
        held = access_of_each([each.user_id for each in people], company)
        record_access_of_each(list(held.values()), None, Cause.JOINED)
