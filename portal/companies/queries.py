"""Reads about companies, and who belongs to which."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Select, Text, and_, any_, bindparam, select

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.built_once import built_once, looked_up, only_checked
from portal.companies.models import Company, Membership, MembershipStatus, RoleAssignment
from portal.core.db.session import LongArray, db

IS_HELD = and_(
    RoleAssignment.user_id == Membership.user_id,
    RoleAssignment.company_id == Membership.company_id,
    RoleAssignment.ended_at.is_(None),
)


def members_seen_by(access: Access) -> ColumnElement[bool]:
    """The members within this manager's reach. Every read of members for one uses it."""
    return (Membership.company_id == access.company.id) & access.within_reach(Membership.office_id)


def all_companies() -> list[Company]:
    return list(db.session.scalars(select(Company).order_by(Company.created_at)))


def phones_of_members(access: Access, among: Sequence[str]) -> set[str]:
    return set(_phones(access, phones=list(among)).scalars())


@built_once
def _phones(access: Access) -> Select[str]:
    is_asked = User.phone_number == any_(bindparam("phones", type_=LongArray(Text)))
    in_the_team = members_seen_by(access) & (Membership.status == MembershipStatus.ACTIVE)
    their_place = select(Membership.id).where(Membership.user_id == User.id)
    is_a_member = looked_up(their_place.where(only_checked(in_the_team)))
    query = select(User.phone_number).where(is_asked, is_a_member)
    return query.execution_options(prepare=True)
