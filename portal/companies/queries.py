"""Reads about companies, and who belongs to which."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, and_, bindparam, select

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.models import Company, Membership, MembershipStatus, Role, RoleAssignment
from portal.core.database import db, is_one_of

IS_HELD = and_(
    RoleAssignment.user_id == Membership.user_id,
    RoleAssignment.company_id == Membership.company_id,
    RoleAssignment.ended_at.is_(None),
)
_COMPANIES_AND_ROLES = (
    select(Company, Role, Membership.manages_office_ids)
    .join_from(Company, Membership)
    .outerjoin(RoleAssignment, IS_HELD)
    .outerjoin(Role, Role.id == RoleAssignment.role_id)
    .where(Membership.user_id == bindparam("user"), Membership.status == MembershipStatus.ACTIVE)
    .order_by(Membership.joined_at, Role.created_at, Role.id)
    .execution_options(prepare=True)
)


def members_seen_by(access: Access) -> ColumnElement[bool]:
    """Every read of members for a manager goes through this."""
    return (Membership.company_id == access.company.id) & access.within_reach(Membership.office_id)


def all_companies() -> list[Company]:
    return list(db.session.scalars(select(Company).order_by(Company.created_at)))


def companies_of(user_id: UUID) -> list[Access]:
    """Every company the person is a member of, with what they hold there."""
    roles = defaultdict[Company, list[Role]](list)
    limits = {}
    for company, role, limit in db.session.execute(_COMPANIES_AND_ROLES, {"user": user_id}):
        limits[company] = limit
        roles[company] += [role] if role else []
    return [
        Access.through(held, user_id, company, limits[company]) for company, held in roles.items()
    ]


def phones_of_members(access: Access, among: Sequence[str]) -> set[str]:
    query = (
        select(User.phone_number)
        .join(Membership)
        .where(
            members_seen_by(access),
            Membership.status == MembershipStatus.ACTIVE,
            is_one_of(User.phone_number, among),
        )
    )
    return set(db.session.scalars(query))
