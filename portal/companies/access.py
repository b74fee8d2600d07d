"""Who may do what in a company, and the company lock that keeps the answer true until commit."""

import enum
from collections.abc import Collection, Iterable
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
    permissions: frozenset[str]  # as they were when read, even if a role is edited afterwards

    @classmethod
    def through(cls, roles: Iterable[Role], user_id: UUID, company: Company) -> "Access":
        held = tuple(roles)
        return cls(user_id, company, held, frozenset(p for role in held for p in role.permissions))

    @property
    def role_ids(self) -> set[UUID]:
        return {role.id for role in self.roles}

    @property
    def is_owner(self) -> bool:
        return OWNER_ROLE_ID in self.role_ids

    @property
    def has_integrations(self) -> bool:
        """Events hold invitees' phones, so they are only for those who may see the list."""
        return self.can(Permission.MANAGE_USERS, Permission.MANAGE_INTEGRATIONS)

    def can(self, *permissions: Permission) -> bool:
        return self.permissions.issuperset(permissions)

    def covers(self, role: Role) -> bool:
        """Nobody grants a permission they lack, and only an owner makes an owner."""
        if role.id == OWNER_ROLE_ID:
            return self.is_owner
        return self.permissions.issuperset(role.permissions)

    def outranks(self, other: "Access") -> bool:
        """Nobody demotes or removes someone who holds more than they do."""
        return self.is_owner or (not other.is_owner and self.permissions >= other.permissions)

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


def authorize_role_change(actor: Actor) -> Access:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.EXCLUSIVE)
    if not access.can(Permission.MANAGE_ROLES):
        raise Forbidden
    return access


def authorize_integrations(actor: Actor, lock: Lock = Lock.NONE) -> Access:
    access = authorize(actor, Permission.MANAGE_USERS, lock)
    if not access.has_integrations:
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
    return access_of_each([user_id], company)[user_id]


def access_of_each(user_ids: Collection[UUID], company: Company) -> dict[UUID, Access]:
    roles: dict[UUID, list[Role]] = {user_id: [] for user_id in user_ids}
    for user_id, role in db.session.execute(
        select(RoleAssignment.user_id, Role)
        .join(Role)
        .where(
            RoleAssignment.company_id == company.id,
            RoleAssignment.user_id.in_(user_ids),
            RoleAssignment.ended_at.is_(None),
        )
        .order_by(Role.created_at, Role.id)
        .execution_options(populate_existing=True)
    ):
        roles[user_id].append(role)
    return {user_id: Access.through(held, user_id, company) for user_id, held in roles.items()}
