"""Reads about companies, and who belongs to which."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import select

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.models import Company, Membership, MembershipStatus, Role, RoleAssignment
from portal.core.database import db, is_one_of


def all_companies() -> list[Company]:
    return list(db.session.scalars(select(Company).order_by(Company.created_at)))


def companies_of(user_id: UUID) -> list[Access]:
    """Every company the person is a member of, with what they hold there."""
    roles = defaultdict(list)
    for company_id, role in db.session.execute(
        select(RoleAssignment.company_id, Role)
        .join(Role)
        .where(RoleAssignment.user_id == user_id, RoleAssignment.ended_at.is_(None))
        .order_by(Role.created_at, Role.id)
    ):
        roles[company_id].append(role)
    companies = db.session.scalars(
        select(Company)
        .join(Membership)
        .where(Membership.user_id == user_id, Membership.status == MembershipStatus.ACTIVE)
        .order_by(Membership.joined_at)
    )
    return [Access.through(roles[company.id], user_id, company) for company in companies]


def phones_of_members(access: Access, among: Sequence[str]) -> set[str]:
    query = (
        select(User.phone_number)
        .join(Membership)
        .where(
            Membership.company_id == access.company.id,
            Membership.status == MembershipStatus.ACTIVE,
            is_one_of(User.phone_number, among),
        )
    )
    return set(db.session.scalars(query))
