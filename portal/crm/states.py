"""How each person stands in the CRM, for the pages."""

from collections.abc import Collection
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Select, func, or_, select

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.built_once import built_once
from portal.companies.members.queries import KNOWN_PHONE, NAME_IN_TEAM, members_matching
from portal.companies.members.staff_records import IS_WAITING, StaffRecord, staff_seen_by
from portal.companies.models import Membership, MembershipStatus
from portal.companies.queries import members_seen_by
from portal.core.db.paging import Page, PageRequest, fetch_page
from portal.core.db.search import SearchText
from portal.core.db.session import db, is_one_of
from portal.crm.connector import Trouble
from portal.crm.models import Connection, IfUnmatched, Link, StaffMatch

MOST_SHOWN = 200

IS_IN_THE_TEAM = Membership.status == MembershipStatus.ACTIVE
HAS_ACCESS = IS_IN_THE_TEAM & Membership.paused_at.is_(None)
MAY_HAVE_A_USER = Link.crm_user_id.is_not(None) | Link.tried_at.is_not(None)
_SEEMS_TO_HAVE_ONE = Link.trouble.is_not_distinct_from(Trouble.HAS_A_USER)
NEEDS_DISMISSAL = (
    ~HAS_ACCESS & (MAY_HAVE_A_USER | _SEEMS_TO_HAVE_ONE) & Link.is_dismissed.is_not(True)
)
_IS_UNSETTLED = or_(Link.trouble.is_not(None), Link.due_at.is_not(None))  # each has an index
_IS_IN_TROUBLE = _IS_UNSETTLED & (Link.trouble.is_not(None) | Connection.trouble.is_not(None))
DISMISSAL_FAILED = _IS_IN_TROUBLE & NEEDS_DISMISSAL


class PersonInCrm(NamedTuple):
    link: Link
    connection: Connection
    name: str | None
    phone_number: str
    is_in_the_team: bool
    has_access: bool
    dismissal_failed: bool

    @property
    def trouble(self) -> Trouble | None:
        return self.link.trouble or (self.connection.trouble if self.link.due_at else None)


class PeopleFilter(PageRequest):
    q: SearchText = ""


def links_with_members(*columns: Any) -> Select[*tuple[Any, ...]]:
    is_theirs = (Membership.user_id == Link.user_id) & (
        Membership.company_id == Connection.company_id
    )
    return select(*columns).select_from(Link).join(Connection).join(Membership, is_theirs)


def person_in_crm(access: Access, user_id: UUID) -> PersonInCrm | None:
    return next(iter(_all(_people(access).where(Link.user_id == user_id))), None)


def page_of_people(access: Access, fields: object) -> Page[PersonInCrm]:
    wanted = PeopleFilter.read(fields)
    query = _people(access).where(members_matching(access, wanted.q))
    return fetch_page(query, wanted, by=(Membership.joined_at, Membership.id), item=PersonInCrm)


def failed_dismissals(access: Access) -> list[PersonInCrm]:
    return _first(access, DISMISSAL_FAILED)


def others_in_trouble(access: Access) -> list[PersonInCrm]:
    return _first(access, Link.trouble.is_not(None) & ~DISMISSAL_FAILED)


def count_failed_dismissals(access: Access) -> int:
    return int(_failed_dismissals(access).scalar_one())


def count_queued(access: Access) -> int:
    return _count(access, Link.due_at.is_not(None) & Link.trouble.is_(None))


def count_to_dismiss(access: Access) -> int:
    return _count(access, NEEDS_DISMISSAL)


def count_left_alone(access: Access) -> int:
    return _count(access, (Link.if_unmatched == IfUnmatched.LEAVE) & ~MAY_HAVE_A_USER & HAS_ACCESS)


def count_matched_staff(access: Access, record_ids: Collection[UUID]) -> int:
    matched = select(func.count()).select_from(StaffMatch).join(StaffRecord)
    theirs = staff_seen_by(access) & IS_WAITING & is_one_of(StaffRecord.id, record_ids)
    return db.session.scalars(matched.where(theirs)).one()


def _seen_by(access: Access) -> ColumnElement[bool]:
    return (Connection.company_id == access.company.id) & members_seen_by(access)


def _count(access: Access, which: ColumnElement[bool]) -> int:
    count: int = db.session.scalars(
        links_with_members(func.count()).where(_seen_by(access), which)
    ).one()
    return count


@built_once
def _failed_dismissals(access: Access) -> Select[*tuple[Any, ...]]:
    return links_with_members(func.count()).where(_seen_by(access), DISMISSAL_FAILED)


def _people(access: Access) -> Select[*tuple[Any, ...]]:
    facts = (IS_IN_THE_TEAM, HAS_ACCESS, DISMISSAL_FAILED)
    query = links_with_members(Link, Connection, NAME_IN_TEAM, KNOWN_PHONE, *facts)
    return query.join(User, User.id == Link.user_id).where(_seen_by(access))


def _first(access: Access, which: ColumnElement[bool]) -> list[PersonInCrm]:
    return _all(
        _people(access).where(which).order_by(Link.changed_at, Link.user_id).limit(MOST_SHOWN)
    )


def _all(query: Select[*tuple[Any, ...]]) -> list[PersonInCrm]:
    return [PersonInCrm(*row) for row in db.session.execute(query)]
