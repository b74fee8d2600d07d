"""Who may do what in a company, and the company lock that keeps the answer true until commit."""

import enum
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, true
from sqlalchemy.orm import QueryableAttribute

from portal.accounts.events import NO_COMPANY
from portal.companies.errors import CompanyNotFound
from portal.companies.models import (
    CHANGE_MEMBERS,
    OWNER_CODE,
    Company,
    CompanyInfo,
    Permission,
    Role,
    RoleInfo,
    rights_in,
)
from portal.core.db.session import advisory_lock, lock_key
from portal.core.db.statements import Columns, Rows, Step, as_json, run
from portal.core.errors import Forbidden
from portal.core.phones import ERASED_PREFIX

# Roles and integrations cannot be managed for one office.
WHOLE_COMPANY_PERMISSIONS = frozenset[str](
    {Permission.MANAGE_ROLES, Permission.MANAGE_INTEGRATIONS}
)

_COMPANIES, _ROLES = Columns.read_only(Company, CompanyInfo), Columns.read_only(Role, RoleInfo)
_COMPANY = f"SELECT {_COMPANIES} FROM identity.companies WHERE id = %(company)s"
_ACCOUNT = f"""
users.id,
CASE WHEN NOT starts_with(phone_number, '{ERASED_PREFIX}') AND merged_into_user_id IS NULL
    THEN token_epoch END,
signed_out_at
"""
_IN_NO_COMPANY = f"SELECT {_ACCOUNT}, NULL, NULL, NULL FROM identity.users WHERE id = %(user)s"
_CALLERS = f"""
SELECT {_ACCOUNT}, manages_office_ids, paused_at IS NOT NULL, {_COMPANIES}, {_ROLES}
FROM identity.users
LEFT JOIN identity.agent_memberships member ON member.user_id = users.id AND {{memberships}}
LEFT JOIN identity.companies ON companies.id = {{company}}
LEFT JOIN identity.role_assignments held
    ON held.user_id = users.id AND held.company_id = companies.id AND held.ended_at IS NULL
LEFT JOIN identity.role_definitions ON role_definitions.id = held.role_id
WHERE users.id = %(user)s ORDER BY joined_at, role_definitions.created_at, role_definitions.id
"""
_COMPANY_AT = 5  # where its columns begin in those rows
_OF_ONE = _CALLERS.format(memberships="member.company_id = %(company)s", company="%(company)s")
_IN_EVERY_COMPANY = _CALLERS.format(
    memberships="member.status = 'Active'", company="member.company_id"
)
# A row for each role of each group who hold the same. IS NOT DISTINCT FROM keeps the planner
# off the company's indexes: it takes every company for small, and would read one for each person.
_OF_MANY = f"""
WITH groups AS (
    SELECT array_agg(person) AS people, manages_office_ids, paused_at IS NOT NULL AS is_paused,
        ARRAY(
            SELECT role_id FROM identity.role_assignments
            WHERE user_id = person AND company_id IS NOT DISTINCT FROM %(company)s
                AND ended_at IS NULL
        ) AS role_ids
    FROM (SELECT value::uuid FROM json_array_elements_text(%(users)s)) AS given (person)
    LEFT JOIN LATERAL (
        SELECT manages_office_ids, paused_at FROM identity.agent_memberships
        WHERE user_id = person AND company_id IS NOT DISTINCT FROM %(company)s LIMIT 1
    ) member ON true
    GROUP BY 2, 3, 4
)
SELECT people, manages_office_ids, is_paused, {_COMPANIES}, {_ROLES}
FROM groups JOIN identity.companies ON companies.id = %(company)s
LEFT JOIN identity.role_definitions ON role_definitions.id = ANY(role_ids)
ORDER BY people[1], role_definitions.created_at, role_definitions.id
"""
_SOME_ROLES = f"""
SELECT {_ROLES} FROM identity.role_definitions WHERE id = ANY(%(ids)s)
ORDER BY created_at, id
"""
_OF_A_KEY = f"""
SELECT api_keys.permissions, api_keys.hiring_only, {_COMPANIES}
FROM identity.api_keys JOIN identity.companies ON companies.id = company_id
WHERE api_keys.id = %(key)s AND revoked_at IS NULL
"""
_UNCHANGED = """
SELECT FROM identity.companies
WHERE id = %(company)s AND access_version = %(access_version)s AND {go_ahead}
    AND pg_try_advisory_xact_lock_shared(%(company_lock)s)
FOR SHARE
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
    NONE = enum.auto()  # reading
    SHARED = enum.auto()  # changing an invitation: many at once, but not during a team change
    BATCH = enum.auto()  # changing several: shared, but one batch at a time, so none deadlocks
    EXCLUSIVE = enum.auto()  # changing the team, the roles or the company


# The advisory lock is the queue: it is granted in order of arrival, where a row's shared lock
# would pass a waiting exclusive one for ever. The row lock gives the row as it is after the wait.
_SHARED = f"{_COMPANY} AND pg_advisory_xact_lock_shared(%(lock)s) IS NOT NULL FOR SHARE"
# Taking it raises the version, so whatever is changed under it stops an invite that read earlier.
_EXCLUSIVE = f"""
UPDATE identity.companies SET access_version = access_version + 1
WHERE id = %(company)s AND pg_advisory_xact_lock(%(lock)s) IS NOT NULL RETURNING {_COMPANIES}
"""
_READS = {
    Lock.NONE: _COMPANY,
    Lock.SHARED: _SHARED,
    Lock.BATCH: _SHARED,
    Lock.EXCLUSIVE: _EXCLUSIVE,
}


class Access(NamedTuple):
    """What one person holds in one company. While they are paused that is nothing: see `kept`."""

    user_id: UUID
    company: CompanyInfo
    roles: tuple[RoleInfo, ...]
    permissions: frozenset[str]  # as they were when read, even if a role is edited afterwards
    rights: frozenset[str]  # those, and what they imply
    key_id: UUID | None = None  # if a company's key holds them, and not the person
    office_ids: frozenset[UUID] | None = None  # if they manage only these
    is_paused: bool = False
    when_resumed: "Access | None" = None

    @classmethod
    def through(
        cls,
        roles: Iterable[RoleInfo],
        user_id: UUID,
        company: CompanyInfo,
        office_ids: Iterable[UUID] | None = None,
    ) -> "Access":
        held = tuple(roles)
        permissions = frozenset(p for role in held for p in company.permissions_of(role))
        limit = None if office_ids is None else frozenset(office_ids)
        rights = permissions.union(*(role.rights for role in held))
        return cls(user_id, company, held, permissions, rights, office_ids=limit)

    def paused(self) -> "Access":
        nothing, kept = frozenset[str](), self._replace(is_paused=True)
        return kept._replace(roles=(), permissions=nothing, rights=nothing, when_resumed=kept)

    def held_by(self, user_id: UUID) -> "Access":
        """The same access for another person."""
        kept = self.when_resumed and self.when_resumed.held_by(user_id)
        return Access(user_id, *self[1:-1], kept)

    @property
    def kept(self) -> "Access":
        """What they hold, paused or not. It is for changing a member, never for letting one in."""
        return self.when_resumed or self

    @property
    def reads(self) -> bool:
        return self.can(Permission.READ_USERS)

    @property
    def hires(self) -> bool:
        return self.can(Permission.MANAGE_USERS)

    @property
    def changes_members(self) -> bool:
        return self.can(CHANGE_MEMBERS)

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
        return any(role.code == OWNER_CODE for role in self.roles)

    @property
    def has_integrations(self) -> bool:
        """Whether they may use integrations. Events hold phones, so it takes managing users too."""
        return self.can(Permission.MANAGE_USERS, Permission.MANAGE_INTEGRATIONS)

    @property
    def manages_anything(self) -> bool:
        return not self.permissions.isdisjoint(Permission)

    @property
    def is_limited(self) -> bool:
        return self.office_ids is not None

    @property
    def in_every_office(self) -> "Access":
        """The same access with no limit to offices, for reads that show them at most names."""
        return self._replace(office_ids=None)

    @property
    def needs_the_whole_company(self) -> bool:
        return not self.permissions.isdisjoint(WHOLE_COMPANY_PERMISSIONS)

    @property
    def open_office_ids(self) -> list[UUID]:
        """The open offices in which they can put someone."""
        return [id_ for id_ in self.company.office_ids or () if self.reaches([id_])]

    def reaches(self, office_ids: Iterable[UUID | None] | None) -> bool:
        """Whether they manage all these offices. None means the whole company."""
        if self.office_ids is None:
            return True
        return office_ids is not None and self.office_ids.issuperset(office_ids)

    def within_reach(self, office_id: QueryableAttribute[UUID | None]) -> ColumnElement[bool]:
        return true() if self.office_ids is None else office_id.in_(sorted(self.office_ids))

    def can(self, *rights: str) -> bool:
        return self.rights.issuperset(rights)

    def covers(self, role: RoleInfo) -> bool:
        """Whether they may grant the role: they hold all of it. Only an owner makes an owner."""
        if self.is_owner or role.code == OWNER_CODE:
            return self.is_owner  # who also holds a permission that no role has had yet
        return self.rights >= role.rights

    def outranks(self, other: "Access") -> bool:
        """Whether they may demote or remove the other, who must hold no more than they do."""
        other = other.kept
        if other.manages_anything and not self.reaches(other.office_ids):
            return False
        return self.is_owner or (not other.is_owner and self.rights >= other.rights)

    def require_cover(self, *roles: RoleInfo) -> None:
        if not all(map(self.covers, roles)):
            raise Forbidden


def rights_gained(old: Access | RoleInfo, new: Access | RoleInfo) -> set[str]:
    """The new permissions, and the right to change members if it only hired until now."""
    gained = {*new.permissions} - old.rights
    if Permission.MANAGE_USERS in old.rights and CHANGE_MEMBERS in new.rights - old.rights:
        gained.add(CHANGE_MEMBERS)
    return gained


class Caller(NamedTuple):
    """All that one read tells of a caller."""

    token_epoch: int | None  # none if there is no such account, or it was erased or merged
    access: Access | None  # none if there is no such company
    signed_out_at: datetime | None = None

    def allowing(self, right: str) -> Access:
        if self.access is None or not self.access.can(right):
            raise Forbidden
        return self.access


_NOBODY = Caller(None, None)


def read_caller(actor: Actor) -> Caller:
    if actor.key_id:
        return _caller_by_key(actor)
    if actor.company_id == NO_COMPANY:
        return _caller(run(_IN_NO_COMPANY, user=actor.user_id))
    return _caller(run(_OF_ONE, company=actor.company_id, user=actor.user_id))


def authorize(actor: Actor, right: str, lock: Lock = Lock.NONE) -> Access:
    """Checks the permission, takes the lock and checks again.

    So no outsider gets the lock, and no change commits after its author has lost the right.
    """
    access = read_caller(actor).allowing(right)
    if lock is Lock.NONE:
        return access
    get_company(actor.company_id, lock)
    return read_caller(actor).allowing(right)


def while_unchanged(company: CompanyInfo) -> Step:
    """A step that passes only if access is as it was read. It stands in for the shared lock."""
    read = {"company": company.id, "access_version": company.access_version}
    return Step(_UNCHANGED, read | {"company_lock": _lock_of(company.id)})


def authorize_role_change(actor: Actor) -> Access:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.EXCLUSIVE)
    if not access.can(Permission.MANAGE_ROLES):
        raise Forbidden
    return access


def authorize_whole_company(actor: Actor, lock: Lock = Lock.NONE) -> Access:
    access = authorize(actor, CHANGE_MEMBERS, lock)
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


def get_company(company_id: UUID, lock: Lock = Lock.NONE) -> CompanyInfo:
    """A read-only copy of the company. `changing.to_change` gives the row to change."""
    if lock is Lock.BATCH:  # first, so that a change of access waits for one batch and not for all
        advisory_lock(f"invitation batch:{company_id}")
    for row in run(_READS[lock], company=company_id, lock=_lock_of(company_id)):
        return _COMPANIES.copy_of(row)
    raise CompanyNotFound


def access_of(user_id: UUID, company: CompanyInfo) -> Access:
    return read_caller(Actor(user_id, company.id)).access or Access.through([], user_id, company)


def access_of_each(user_ids: Collection[UUID], company: CompanyInfo) -> dict[UUID, Access]:
    found = {id_: held for held, alike in group_by_access(user_ids, company) for id_ in alike}
    return {user_id: found[user_id].held_by(user_id) for user_id in user_ids}


def group_by_access(
    user_ids: Collection[UUID], company: CompanyInfo
) -> list[tuple[Access, list[UUID]]]:
    """Each access that these people hold, with all who hold it. It names the first of them."""
    rows = run(_OF_MANY, company=company.id, users=as_json(set(user_ids))) if user_ids else []
    return [
        (_access(people[0], [row[1:] for row in group]), people)
        for people, group in groupby(rows, itemgetter(0))
    ]


def read_roles(role_ids: Collection[UUID]) -> list[RoleInfo]:
    """Read-only copies, in the order that an `Access` has them in. It needs no transaction."""
    return list(map(_ROLES.copy_of, run(_SOME_ROLES, ids=list(role_ids)))) if role_ids else []


def companies_of(user_id: UUID) -> list[Access]:
    """Every company that the person is a member of, with what they hold there."""
    by_company = defaultdict[UUID, Rows](list)
    for row in run(_IN_EVERY_COMPANY, user=user_id):
        by_company[row[_COMPANY_AT]].append(row)
    return [held for rows in by_company.values() if (held := _caller(rows).access)]


def _lock_of(company_id: UUID) -> int:
    return lock_key(f"company:{company_id}")


def _caller_by_key(actor: Actor) -> Caller:
    for ceiling, hiring_only, *columns in run(_OF_A_KEY, key=actor.key_id):
        company = _COMPANIES.copy_of(columns)
        held = frozenset(company.all_permissions if ceiling is None else ceiling)
        rights = rights_in(held, hiring_only=hiring_only)
        return Caller(None, Access(actor.user_id, company, (), held, rights, actor.key_id))
    return _NOBODY


def _caller(rows: Rows) -> Caller:
    if not rows:
        return _NOBODY
    user_id, epoch, signed_out_at = rows[0][:3]
    access = _access(user_id, [row[3:] for row in rows]) if rows[0][_COMPANY_AT] else None
    return Caller(epoch, access, signed_out_at)


def _access(user_id: UUID, rows: Rows) -> Access:
    """From a row for each role: the limit, whether paused, the company and the role."""
    role_at = 2 + len(_COMPANIES)
    limit, is_paused, *company = rows[0][:role_at]
    roles = (_ROLES.copy_of(row[role_at:]) for row in rows if row[role_at])
    access = Access.through(roles, user_id, _COMPANIES.copy_of(company), limit)
    return access.paused() if is_paused else access
