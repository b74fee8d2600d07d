"""Who may do what in a company, and the company lock that keeps the answer true until commit."""

import enum
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, true
from sqlalchemy.orm import QueryableAttribute

from portal.companies.errors import CompanyNotFound
from portal.companies.models import OWNER_ROLE_ID, Company, Permission, Role
from portal.core.errors import Forbidden
from portal.core.statements import Columns, Rows, Step, run

# Roles and integrations cannot be managed for one office.
WHOLE_COMPANY_PERMISSIONS = frozenset[str]({*Permission} - {Permission.MANAGE_USERS})

_COMPANIES, _ROLES = Columns(Company), Columns(Role)
_COMPANY = f"SELECT {_COMPANIES} FROM identity.companies WHERE id = %(company)s"
_STANDINGS = f"""
SELECT users.id, token_epoch, manages_office_ids, {_COMPANIES}, {_ROLES}
FROM identity.users
LEFT JOIN identity.companies ON companies.id = %(company)s
LEFT JOIN identity.agent_memberships member
    ON member.user_id = users.id AND member.company_id = %(company)s
LEFT JOIN identity.role_assignments held
    ON held.user_id = users.id AND held.company_id = %(company)s AND held.ended_at IS NULL
LEFT JOIN identity.role_definitions ON role_definitions.id = held.role_id
WHERE users.id = {{users}} ORDER BY role_definitions.created_at, role_definitions.id
"""
_OF_ONE, _OF_MANY = (_STANDINGS.format(users=u) for u in ("%(users)s", "ANY(%(users)s)"))
_OF_A_KEY = f"""
SELECT api_keys.permissions, {_COMPANIES}
FROM identity.api_keys JOIN identity.companies ON companies.id = company_id
WHERE api_keys.id = %(key)s AND revoked_at IS NULL
"""
_UNCHANGED = """
SELECT FROM identity.companies
WHERE id = %(company)s AND access_version = %(access_version)s AND {go_ahead} FOR KEY SHARE
"""
_RAISE_VERSION = """
UPDATE identity.companies SET access_version = access_version + 1 WHERE id = %(company)s
"""


class Actor(NamedTuple):
    """A person acting in a company. It claims nothing: actions check it."""

    user_id: UUID
    company_id: UUID

    @property
    def key_id(self) -> UUID | None:
        return None


class KeyActor(Actor):
    """A company's key. `user_id` is its maker, for records that must name a person."""

    _key_id: UUID

    def __new__(cls, user_id: UUID, company_id: UUID, key_id: UUID) -> "KeyActor":
        actor = super().__new__(cls, user_id, company_id)
        actor._key_id = key_id
        return actor

    @property
    def key_id(self) -> UUID:
        return self._key_id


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
    key_id: UUID | None = None  # if a company's key holds them, and not the person
    office_ids: frozenset[UUID] | None = None  # if they manage only these

    @classmethod
    def through(
        cls,
        roles: Iterable[Role],
        user_id: UUID,
        company: Company,
        office_ids: Iterable[UUID] | None = None,
    ) -> "Access":
        held = tuple(roles)
        permissions = frozenset(p for role in held for p in company.permissions_of(role))
        limit = None if office_ids is None else frozenset(office_ids)
        return cls(user_id, company, held, permissions, office_ids=limit)

    @property
    def actor(self) -> Actor:
        if self.key_id:
            return KeyActor(self.user_id, self.company.id, self.key_id)
        return Actor(self.user_id, self.company.id)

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

    @property
    def manages_anything(self) -> bool:
        return not self.permissions.isdisjoint(Permission)

    @property
    def is_limited(self) -> bool:
        return self.office_ids is not None

    @property
    def in_every_office(self) -> "Access":
        """For a read whose rows the person is not shown, or shown only as names."""
        return replace(self, office_ids=None)

    @property
    def needs_the_whole_company(self) -> bool:
        return not self.permissions.isdisjoint(WHOLE_COMPANY_PERMISSIONS)

    @property
    def open_office_ids(self) -> list[UUID]:
        """Where they can put someone."""
        return [id_ for id_ in self.company.office_ids or () if self.reaches([id_])]

    def reaches(self, office_ids: Iterable[UUID | None] | None) -> bool:
        """None stands for the whole company."""
        if self.office_ids is None:
            return True
        return office_ids is not None and self.office_ids.issuperset(office_ids)

    def within_reach(self, office_id: QueryableAttribute[UUID | None]) -> ColumnElement[bool]:
        return true() if self.office_ids is None else office_id.in_(sorted(self.office_ids))

    def can(self, *permissions: Permission) -> bool:
        return self.permissions.issuperset(permissions)

    def covers(self, role: Role) -> bool:
        """Nobody grants a permission they lack, and only an owner makes an owner."""
        if self.is_owner or role.id == OWNER_ROLE_ID:
            return self.is_owner  # who also holds a permission that no role has had yet
        return self.permissions.issuperset(role.permissions)

    def outranks(self, other: "Access") -> bool:
        """Nobody demotes or removes someone who holds more than they do."""
        if other.manages_anything and not self.reaches(other.office_ids):
            return False
        return self.is_owner or (not other.is_owner and self.permissions >= other.permissions)

    def require_cover(self, *roles: Role) -> None:
        if not all(map(self.covers, roles)):
            raise Forbidden


class Standing(NamedTuple):
    """All that one read tells of a caller."""

    token_epoch: int | None  # none if there is no such account
    access: Access | None  # none if there is no such company

    def allowing(self, permission: Permission) -> Access:
        if self.access is None or not self.access.can(permission):
            raise Forbidden
        return self.access


_NOBODY = Standing(None, None)


def standing_of(actor: Actor) -> Standing:
    if actor.key_id:
        return _standing_of_key(actor)
    rows = run(_OF_ONE, company=actor.company_id, users=actor.user_id)
    return _standings(rows).get(actor.user_id, _NOBODY)


def authorize(actor: Actor, permission: Permission, lock: Lock = Lock.NONE) -> Access:
    """No outsider gets the lock, and no change commits after its author has lost the right."""
    access = standing_of(actor).allowing(permission)
    if lock is Lock.NONE:
        return access
    get_company(actor.company_id, lock)
    return standing_of(actor).allowing(permission)


def while_unchanged(company: Company) -> Step:
    """A guard in place of the shared lock, for what was decided on an unlocked read."""
    return Step(_UNCHANGED, {"company": company.id, "access_version": company.access_version})


def note_access_change(company_id: UUID) -> None:
    """For any change that an invite's unlocked read depends on. The company is locked."""
    run(_RAISE_VERSION, company=company_id)


def authorize_role_change(actor: Actor) -> Access:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.EXCLUSIVE)
    if not access.can(Permission.MANAGE_ROLES):
        raise Forbidden
    return access


def authorize_whole_company(actor: Actor, lock: Lock = Lock.NONE) -> Access:
    access = authorize(actor, Permission.MANAGE_USERS, lock)
    if access.is_limited:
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
    """A copy to read. `changing.to_change` gives the row to change."""
    for row in run(f"{_COMPANY} {lock.value}", company=company_id):
        return _COMPANIES.copy_of(row)
    raise CompanyNotFound


def access_of(user_id: UUID, company: Company) -> Access:
    return access_of_each([user_id], company)[user_id]


def access_of_each(user_ids: Collection[UUID], company: Company) -> dict[UUID, Access]:
    found = _standings(run(_OF_MANY, company=company.id, users=list(user_ids)))
    return {
        user_id: found.get(user_id, _NOBODY).access or Access.through([], user_id, company)
        for user_id in user_ids
    }


def _standing_of_key(actor: Actor) -> Standing:
    for ceiling, *columns in run(_OF_A_KEY, key=actor.key_id):
        company = _COMPANIES.copy_of(columns)
        held = frozenset(company.all_permissions if ceiling is None else ceiling)
        return Standing(None, Access(actor.user_id, company, (), held, actor.key_id))
    return _NOBODY


def _standings(rows: Rows) -> dict[UUID, Standing]:
    if not rows:
        return {}
    role_at = 3 + len(_COMPANIES)
    company = _COMPANIES.copy_of(rows[0][3:role_at]) if rows[0][3] else None
    people, roles, held = {}, dict[UUID, Role](), defaultdict(list)
    for row in rows:
        people[row[0]] = row[1:3]
        if role_id := row[role_at]:
            if role_id not in roles:  # thousands may hold one
                roles[role_id] = _ROLES.copy_of(row[role_at:])
            held[row[0]].append(roles[role_id])
    return {
        user_id: Standing(
            epoch, Access.through(held[user_id], user_id, company, limit) if company else None
        )
        for user_id, (epoch, limit) in people.items()
    }
