"""Memberships of people who were in the team before the portal was. Many are stored at once."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select

from portal.accounts.users import User
from portal.companies.access_checks import access_of_each
from portal.companies.events import Cause, MembershipChanged
from portal.companies.members.events import record_access_of_each
from portal.companies.members.history import Source
from portal.companies.members.staff_records import (
    IS_WAITING,
    StaffRecord,
    StaffStatus,
    end_records,
    lock_records,
)
from portal.companies.models import CompanyInfo, MembershipStatus
from portal.core import clock
from portal.core.db.session import is_one_of
from portal.core.db.statements import as_json, run
from portal.core.events.log import Change, record

_MOVE_IN = f"""
WITH people AS (
    SELECT * FROM json_to_recordset(%(people)s) AS given (
        membership_id uuid, user_id uuid, role_ids uuid[], joined_at timestamptz, external_id text
    )
), memberships AS (
    INSERT INTO identity.agent_memberships
        (id, company_id, user_id, status, joined_at, external_id, version, member_version)
    SELECT membership_id, %(company)s, user_id, '{MembershipStatus.ACTIVE}', joined_at,
        external_id, 1, %(member_version)s
    FROM people
), assignments AS (
    INSERT INTO identity.role_assignments (id, company_id, user_id, role_id, created_at)
    SELECT gen_random_uuid(), %(company)s, user_id, role_id, %(now)s
    FROM people, unnest(role_ids) AS role_id
)
INSERT INTO identity.team_spells (id, company_id, membership_id, began_at, is_joining, source)
SELECT gen_random_uuid(), %(company)s, membership_id, joined_at, false, '{Source.UNKNOWN}'
FROM people
"""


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
    rows = as_json(each._asdict() for each in people)
    version = 0 if announce else 1  # the event, below, raises it
    run(_MOVE_IN, people=rows, company=company.id, now=clock.now(), member_version=version)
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
