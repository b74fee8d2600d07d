"""Reads who holds what in a company, and refuses whoever may not act."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple
from uuid import UUID

from portal.accounts.events import NO_COMPANY
from portal.companies.access import Access, Actor
from portal.companies.locks import COMPANY_COLUMNS, Lock, get_company
from portal.companies.models import (
    CHANGE_MEMBERS,
    CompanyInfo,
    Permission,
    Role,
    RoleInfo,
    rights_in,
)
from portal.core.db.statements import Columns, Rows, as_json, run
from portal.core.errors import Forbidden
from portal.core.phones import ERASED_PREFIX

_ROLES = Columns.read_only(Role, RoleInfo)
_ACCOUNT = f"""
users.id,
CASE WHEN NOT starts_with(phone_number, '{ERASED_PREFIX}') AND merged_into_user_id IS NULL
    THEN token_epoch END,
signed_out_at
"""
_IN_NO_COMPANY = f"SELECT {_ACCOUNT}, NULL, NULL, NULL FROM identity.users WHERE id = %(user)s"
_CALLERS = f"""
SELECT {_ACCOUNT}, manages_office_ids, paused_at IS NOT NULL, {COMPANY_COLUMNS}, {_ROLES}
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
SELECT people, manages_office_ids, is_paused, {COMPANY_COLUMNS}, {_ROLES}
FROM groups JOIN identity.companies ON companies.id = %(company)s
LEFT JOIN identity.role_definitions ON role_definitions.id = ANY(role_ids)
ORDER BY people[1], role_definitions.created_at, role_definitions.id
"""
_SOME_ROLES = f"""
SELECT {_ROLES} FROM identity.role_definitions WHERE id = ANY(%(ids)s)
ORDER BY created_at, id
"""
_OF_A_KEY = f"""
SELECT api_keys.permissions, api_keys.hiring_only, {COMPANY_COLUMNS}
FROM identity.api_keys JOIN identity.companies ON companies.id = company_id
WHERE api_keys.id = %(key)s AND revoked_at IS NULL
"""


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


def _caller_by_key(actor: Actor) -> Caller:
    for ceiling, hiring_only, *columns in run(_OF_A_KEY, key=actor.key_id):
        company = COMPANY_COLUMNS.copy_of(columns)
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
    role_at = 2 + len(COMPANY_COLUMNS)
    limit, is_paused, *company = rows[0][:role_at]
    roles = (_ROLES.copy_of(row[role_at:]) for row in rows if row[role_at])
    access = Access.through(roles, user_id, COMPANY_COLUMNS.copy_of(company), limit)
    return access.paused() if is_paused else access
