"""Who may do what in a company, and the company lock that keeps the answer true until commit."""

import enum
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from portal.companies.errors import CompanyNotFound
from portal.companies.models import OWNER_ROLE_ID, Company, Permission, Role
from portal.core import prepared
from portal.core.errors import Forbidden

_COMPANIES, _ROLES = prepared.Columns(Company), prepared.Columns(Role)
_COMPANY = f"SELECT {_COMPANIES} FROM identity.companies WHERE id = $1"
_COMPANY_IF_ALLOWED = f"""{_COMPANY} AND EXISTS (
    SELECT FROM identity.role_assignments held JOIN identity.role_definitions r ON r.id = role_id
    WHERE held.company_id = $1 AND user_id = $2 AND ended_at IS NULL AND $3 = ANY(permissions)
)"""
_HELD_ROLES = f"""
SELECT held.user_id, {_ROLES}
FROM identity.role_assignments held JOIN identity.role_definitions ON role_definitions.id = role_id
WHERE held.company_id = $1 AND held.user_id = ANY($2) AND held.ended_at IS NULL
ORDER BY role_definitions.created_at, role_definitions.id
"""


class Actor(NamedTuple):
    """A person acting in a company. It claims nothing: actions check it."""

    user_id: UUID
    company_id: UUID


class Lock(enum.Enum):
    NONE = ""  # reading
    SHARED = "FOR KEY SHARE"  # changing invitations: many at once, but not during a team change
    EXCLUSIVE = "FOR UPDATE"  # changing the team, the roles or the company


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
    """Roles are read after the lock, so no change commits after its author has lost the right.

    They are also read before it, or an outsider could hold up the company.
    """
    found, held = prepared.run_each(
        (f"{_COMPANY_IF_ALLOWED} {lock.value}", actor.company_id, actor.user_id, permission.value),
        (_HELD_ROLES, actor.company_id, [actor.user_id]),
    )
    if not found:
        raise Forbidden
    roles = (_ROLES.copy_of(row) for _, *row in held)
    access = Access.through(roles, actor.user_id, _COMPANIES.copy_of(found[0]))
    if not access.can(permission):
        raise Forbidden
    return access


def authorize_role_change(actor: Actor) -> Access:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.EXCLUSIVE)
    if not access.can(Permission.MANAGE_ROLES):
        raise Forbidden
    return access


def authorize_owner(actor: Actor, lock: Lock = Lock.NONE) -> Access:
    access = authorize(actor, Permission.MANAGE_USERS, lock)
    if not access.is_owner:
        raise Forbidden
    return access


def authorize_integrations(actor: Actor, lock: Lock = Lock.NONE) -> Access:
    access = authorize(actor, Permission.MANAGE_USERS, lock)
    if not access.has_integrations:
        raise Forbidden
    return access


def get_company(company_id: UUID, lock: Lock = Lock.NONE) -> Company:
    """A copy to read. Only `lifecycle` changes a company."""
    for row in prepared.run(f"{_COMPANY} {lock.value}", company_id):
        return _COMPANIES.copy_of(row)
    raise CompanyNotFound


def access_of(user_id: UUID, company: Company) -> Access:
    return access_of_each([user_id], company)[user_id]


def access_of_each(user_ids: Collection[UUID], company: Company) -> dict[UUID, Access]:
    roles: dict[UUID, list[Role]] = {user_id: [] for user_id in user_ids}
    for user_id, *row in prepared.run(_HELD_ROLES, company.id, list(user_ids)):
        roles[user_id].append(_ROLES.copy_of(row))
    return {user_id: Access.through(held, user_id, company) for user_id, held in roles.items()}
