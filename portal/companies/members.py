"""Reads about a company's team."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Select, case, exists, func, select

from portal.accounts.users import User
from portal.companies.access import Access, Actor, access_of, access_of_each, authorize
from portal.companies.errors import MemberNotFound
from portal.companies.models import (
    MEMBER_FRAGMENTS,
    Membership,
    MembershipStatus,
    Permission,
    Role,
    RoleAssignment,
)
from portal.companies.offices import in_office
from portal.companies.queries import IS_HELD
from portal.companies.queries import members_seen_by as members_seen_by
from portal.core.database import db, is_one_of
from portal.core.documents import ExternalId
from portal.core.paging import Page, PageRequest, fetch_page
from portal.core.search import SearchText, matches, may_match

_IS_ACTIVE = Membership.status == MembershipStatus.ACTIVE
# A former member stays as they were on leaving: the company no longer sees their account.
KNOWN_NAME = case((_IS_ACTIVE, User.name), else_=Membership.last_name)
KNOWN_PHONE = func.coalesce(Membership.last_phone, User.phone_number)
# For managers alone: the name on an invitation is the company's own note.
NAME_IN_TEAM = func.coalesce(Membership.display_name, KNOWN_NAME, Membership.invited_as)
_NAMES = select(Membership.user_id, NAME_IN_TEAM, KNOWN_PHONE).join_from(Membership, User)
_WAS_HELD_LAST = (
    (RoleAssignment.user_id == Membership.user_id)
    & (RoleAssignment.company_id == Membership.company_id)
    & (RoleAssignment.ended_at >= Membership.ended_at)
)


@dataclass(frozen=True)
class Member:
    membership: Membership
    name: str | None
    phone_number: str
    access: Access
    reader: Access | None = None

    @property
    def manages_office_ids(self) -> list[UUID] | None:
        """Those of them that exist for the reader."""
        ids, reader = self.membership.manages_office_ids, self.reader
        return ids and [id_ for id_ in ids if reader is None or reader.reaches([id_])]

    @property
    def facts(self) -> dict[str, Any]:
        """What the API and the event say of them: the fields of `WholeMember`."""
        membership = self.membership
        return {
            "user_id": membership.user_id,
            "name": self.name,
            "phone_number": self.phone_number,
            "role_ids": [role.id for role in self.access.roles],
            "joined_at": membership.joined_at,
            "status": membership.status,
            "permissions": sorted(self.access.permissions),
            "external_id": membership.external_id,
            "metadata": membership.custom_data or {},
            "office_id": membership.office_id,
            "manages_office_ids": self.manages_office_ids,
            "version": membership.member_version,
        }


class MemberFilter(PageRequest):
    q: SearchText = ""
    external_id: ExternalId | None = None
    role_id: UUID | None = None
    office_id: UUID | None = None
    status: MembershipStatus | None = None


def list_members(
    actor: Actor, fields: object, status: MembershipStatus = MembershipStatus.ACTIVE
) -> Page[Member]:
    access = authorize(actor, Permission.MANAGE_USERS)
    company, wanted = access.company, MemberFilter.read(fields)
    query = _members(
        access, Membership.status == (wanted.status or status), *_chosen(access, wanted)
    )
    page = fetch_page(
        query, wanted, by=(Membership.joined_at, Membership.id), item=lambda *row: row
    )
    held = access_of_each([membership.user_id for membership, _, _ in page.items], company)
    members = [Member(m, name, phone, held[m.user_id], access) for m, name, phone in page.items]
    return Page(members, page.next_cursor)


def get_member(actor: Actor, user_id: UUID) -> Member:
    access = authorize(actor, Permission.MANAGE_USERS)
    query = _members(access, _IS_ACTIVE, Membership.user_id == user_id)
    if row := db.session.execute(query).one_or_none():
        return Member(*row, access_of(user_id, access.company), access)
    raise MemberNotFound


def count_members(access: Access, search: str = "") -> dict[MembershipStatus, int]:
    return count_chosen(access, MemberFilter.model_construct(q=search))


def count_chosen(access: Access, wanted: MemberFilter) -> dict[MembershipStatus, int]:
    query = (
        select(Membership.status, func.count())
        .where(members_seen_by(access), *_chosen(access, wanted))
        .group_by(Membership.status)
    )
    return dict.fromkeys(MembershipStatus, 0) | dict(db.session.execute(query).all())


def count_holders(access: Access) -> dict[UUID, int]:
    """By role."""
    query = (
        select(RoleAssignment.role_id, func.count())
        .where(RoleAssignment.company_id == access.company.id, RoleAssignment.ended_at.is_(None))
        .group_by(RoleAssignment.role_id)
    )
    return dict(db.session.execute(query).all())


def count_by_office(access: Access) -> dict[UUID | None, int]:
    query = select(Membership.office_id, func.count()).where(members_seen_by(access), _IS_ACTIVE)
    return dict(db.session.execute(query.group_by(Membership.office_id)).all())


def members_among(access: Access, user_ids: Collection[UUID]) -> list[Member]:
    """The active ones, in id order, which is the order to lock them in."""
    query = _members(access, _IS_ACTIVE, is_one_of(Membership.user_id, user_ids))
    rows = db.session.execute(query.order_by(Membership.user_id)).all()
    held = access_of_each([membership.user_id for membership, _, _ in rows], access.company)
    return [Member(m, name, phone, held[m.user_id], access) for m, name, phone in rows]


def last_roles(former: Collection[Member]) -> dict[UUID, list[Role]]:
    """What each held on their last day, by user."""
    query = (
        select(Membership.user_id, Role)
        .join(RoleAssignment, _WAS_HELD_LAST)
        .join(Role, Role.id == RoleAssignment.role_id)
        .where(is_one_of(Membership.id, [member.membership.id for member in former]))
    )
    roles = defaultdict(list)
    for user_id, role in db.session.execute(query.order_by(Role.created_at)):
        roles[user_id].append(role)
    return roles


def names_in_company(
    access: Access, user_ids: Collection[UUID]
) -> dict[UUID, tuple[str | None, str]]:
    """The name and phone of present and former members. Anyone else is left out.

    Of any office: it names those who acted on something that the reader can see.
    """
    return names_of_members(access, is_one_of(Membership.user_id, user_ids))


def names_of_members(
    access: Access, which: ColumnElement[bool]
) -> dict[UUID, tuple[str | None, str]]:
    rows = db.session.execute(_NAMES.where(members_seen_by(access.in_every_office), which))
    return {user_id: (name, phone) for user_id, name, phone in rows}


def _chosen(access: Access, wanted: MemberFilter) -> Iterator[ColumnElement[bool]]:
    yield members_matching(access, wanted.q)
    if wanted.external_id is not None:
        yield Membership.external_id == wanted.external_id
    if wanted.role_id:
        yield exists().where(IS_HELD | _WAS_HELD_LAST, RoleAssignment.role_id == wanted.role_id)
    if wanted.office_id:
        yield in_office(Membership.office_id, wanted.office_id)


def members_matching(access: Access, search: str) -> ColumnElement[bool]:
    exactly = matches(search, Membership.known_phone, [Membership.name_keys])
    candidates = may_match(search, access.company.id, MEMBER_FRAGMENTS)
    return exactly if candidates is None else candidates & exactly


def _members(
    access: Access, *conditions: ColumnElement[bool]
) -> Select[Membership, str | None, str]:
    return (
        select(Membership, NAME_IN_TEAM, KNOWN_PHONE)
        .join(User)
        .where(members_seen_by(access), *conditions)
        .execution_options(populate_existing=True)
    )
