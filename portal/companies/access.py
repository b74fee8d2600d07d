"""Who may do what in a company, and the company lock that keeps the answer true until commit."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select

from portal.companies.errors import CompanyNotFound
from portal.companies.models import OWNER_ROLE_ID, Company, Permission, Role, RoleAssignment
from portal.core.database import db
from portal.core.errors import Forbidden


class Actor(NamedTuple):
    """A person acting in a company. It claims nothing: actions check it."""

    user_id: UUID
    company_id: UUID


class Lock(enum.Enum):
    NONE = enum.auto()  # reading
    SHARED = enum.auto()  # changing invitations: many at once, but not during a team change
    EXCLUSIVE = enum.auto()  # changing the team, the roles or the company


@dataclass(frozen=True)
class Access:
    """What one person holds in one company."""

    user_id: UUID
    company: Company
    roles: tuple[Role, ...]

    @property
    def permissions(self) -> frozenset[str]:
        return permissions_of(self.roles)

    @property
    def is_owner(self) -> bool:
        return any(role.id == OWNER_ROLE_ID for role in self.roles)

    def can(self, permission: Permission) -> bool:
        return permission in self.permissions

    def covers(self, role: Role) -> bool:
        """Nobody grants or takes away more than they hold, and only an owner deals with owners."""
        if role.id == OWNER_ROLE_ID:
            return self.is_owner
        return self.permissions.issuperset(role.permissions)

    def require_cover(self, *roles: Role) -> None:
        if not all(map(self.covers, roles)):
            raise Forbidden


def authorize(actor: Actor, permission: Permission, lock: Lock = Lock.NONE) -> Access:
    """Roles are read after the lock, so no change commits after its author has lost the right."""
    try:
        access = access_of(actor.user_id, get_company(actor.company_id, lock))
    except CompanyNotFound:
        raise Forbidden from None
    if not access.can(permission):
        raise Forbidden
    return access


def get_company(company_id: UUID, lock: Lock = Lock.NONE) -> Company:
    query = select(Company).where(Company.id == company_id)
    if lock is not Lock.NONE:
        shared = lock is Lock.SHARED
        query = query.with_for_update(read=shared, key_share=shared)
    if company := db.session.scalar(query.execution_options(populate_existing=True)):
        return company
    raise CompanyNotFound


def access_of(user_id: UUID, company: Company) -> Access:
    roles = db.session.scalars(
        select(Role)
        .join(RoleAssignment)
        .where(
            RoleAssignment.company_id == company.id,
            RoleAssignment.user_id == user_id,
            RoleAssignment.ended_at.is_(None),
        )
        .order_by(Role.created_at, Role.id)
        .execution_options(populate_existing=True)
    )
    return Access(user_id, company, tuple(roles))


def permissions_of(roles: Iterable[Role]) -> frozenset[str]:
    return frozenset(permission for role in roles for permission in role.permissions)
