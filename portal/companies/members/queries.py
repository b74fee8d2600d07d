"""Reads about a company's team."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Select,
    Text,
    all_,
    case,
    exists,
    func,
    literal,
    literal_column,
    select,
)

from portal.accounts.users import User
from portal.companies.access import Access, Actor
from portal.companies.access_checks import access_of, access_of_each, authorize, read_roles
from portal.companies.built_once import PlainList, only_checked
from portal.companies.errors import MemberNotFound
from portal.companies.members.published import (
    PUBLISHED_COLUMNS,
    PublishedPart,
    facts_of,
    holdings_of,
    offices_managed,
    published_name,
)
from portal.companies.models import (
    MEMBER_FRAGMENTS,
    Membership,
    MembershipStatus,
    Permission,
    Role,
    RoleAssignment,
)
from portal.companies.offices import in_office
from portal.companies.queries import IS_HELD, members_seen_by
from portal.core.db.paging import Page, PageRequest, fetch_page
from portal.core.db.search import SearchText, is_this_id, matches, may_match
from portal.core.db.session import LongArray, db, is_one_of
from portal.core.documents import ExternalId

_IS_ACTIVE = Membership.status == literal_column("'Active'")
_HAS_LEFT = Membership.status == literal_column("'Ended'")
# A former member stays as they were on leaving: the company no longer sees their account.
KNOWN_NAME = case((_IS_ACTIVE, User.name), else_=Membership.last_name)
KNOWN_PHONE = func.coalesce(Membership.last_phone, User.phone_number)
# On every page and file for managers. Not for invitees: the first two are the company's own notes.
NAME_IN_TEAM = func.coalesce(Membership.display_name, Membership.invited_as, KNOWN_NAME)
_NAMES = select(Membership.user_id, NAME_IN_TEAM, KNOWN_PHONE).join_from(Membership, User)
_WAS_HELD_LAST = (
    (RoleAssignment.user_id == Membership.user_id)
    & (RoleAssignment.company_id == Membership.company_id)
    & (RoleAssignment.ended_at >= Membership.ended_at)
)
# IS NOT DISTINCT FROM keeps the planner off the company's indexes, as in `group_by_access`.
_HELD_ROLES = select(RoleAssignment.role_id).where(
    RoleAssignment.user_id == Membership.user_id,
    RoleAssignment.company_id.is_not_distinct_from(Membership.company_id),
    RoleAssignment.ended_at.is_(None),
)
_PUBLISHED = select(
    func.array_to_string(func.array(_HELD_ROLES.scalar_subquery()), " "),
    Membership.paused_at.is_not(None),
    KNOWN_NAME,
    KNOWN_PHONE,
    Membership.answers,
    *PUBLISHED_COLUMNS,
).join_from(Membership, User)
_BY_JOINING = (Membership.joined_at, Membership.id)
_TEAM = PlainList(lambda access: _PUBLISHED.where(members_seen_by(access), _IS_ACTIVE), _BY_JOINING)
_FORMER = PlainList(
    lambda access: _PUBLISHED.where(members_seen_by(access), _HAS_LEFT), _BY_JOINING
)


_Alike = tuple[str, bool]  # members with these role ids, between spaces, who are paused or not


@dataclass(frozen=True)
class Member:
    membership: Membership
    name: str | None
    own_name: str | None
    phone_number: str
    access: Access  # what they keep, even while paused
    reader: Access | None = None

    @property
    def published_name(self) -> str | None:
        return published_name(self.membership, self.own_name)

    @property
    def manages_office_ids(self) -> list[UUID] | None:
        return offices_managed(self.membership, self.reader)

    @property
    def facts(self) -> dict[str, Any]:
        holdings = holdings_of(self.access)
        return facts_of(self.membership, self.own_name, self.phone_number, holdings, self.reader)


class MemberFilter(PageRequest):
    q: SearchText = ""
    external_id: ExternalId | None = None
    role_id: UUID | None = None
    office_id: UUID | None = None
    status: MembershipStatus | None = None


def list_members(actor: Actor, fields: object, *, former_by_leaving: bool = False) -> Page[Member]:
    access = authorize(actor, Permission.READ_USERS)
    return page_of_members(access, fields, former_by_leaving=former_by_leaving)


def page_of_facts(access: Access, fields: object) -> Page[dict[str, Any]]:
    """Lists members for the API, with their answers. It needs no transaction."""
    wanted = MemberFilter.read(fields)
    people = _FORMER if wanted.status is MembershipStatus.ENDED else _TEAM
    page = people.page(access, wanted, *(_chosen(access, wanted) if wanted.is_filtered else ()))
    holdings = _holdings({(role_ids, paused) for role_ids, paused, *_ in page.items}, access)
    items = []
    for role_ids, paused, name, phone, answers, *columns, _, _ in page.items:
        facts = facts_of(PublishedPart(*columns), name, phone, holdings[role_ids, paused], access)
        facts["answers"] = answers or {}
        items.append(facts)
    return Page(items, page.next_cursor)


def page_of_members(
    access: Access,
    fields: object,
    *,
    former_by_leaving: bool = False,
    also: Sequence[ColumnElement[bool]] = (),
) -> Page[Member]:
    """Lists the latest to join first or, if asked, the latest to leave."""
    wanted = MemberFilter.read(fields)
    query = _members(
        access,
        Membership.status == (wanted.status or MembershipStatus.ACTIVE),
        *_chosen(access, wanted),
        *also,
    )
    by_leaving = former_by_leaving and wanted.status is MembershipStatus.ENDED
    moment: Any = Membership.ended_at if by_leaving else Membership.joined_at
    page = fetch_page(query, wanted, by=(moment, Membership.id), item=lambda *row: row)
    return Page(_with_access(access, page.items), page.next_cursor)


def get_member(actor: Actor, user_id: UUID) -> Member:
    access = authorize(actor, Permission.READ_USERS)
    query = _members(access, _IS_ACTIVE, Membership.user_id == user_id)
    if row := db.session.execute(query).one_or_none():
        return Member(*row, access_of(user_id, access.company).kept, access)
    raise MemberNotFound


def count_chosen(
    access: Access, wanted: MemberFilter, *also: ColumnElement[bool]
) -> dict[MembershipStatus, int]:
    query = (
        select(Membership.status, func.count())
        .where(members_seen_by(access), *_chosen(access, wanted), *also)
        .group_by(Membership.status)
    )
    return dict.fromkeys(MembershipStatus, 0) | dict(db.session.execute(query).all())


def count_holders(access: Access) -> dict[UUID, int]:
    """Counts the holders of each role."""
    query = (
        select(RoleAssignment.role_id, func.count())
        .where(RoleAssignment.company_id == access.company.id, RoleAssignment.ended_at.is_(None))
        .group_by(RoleAssignment.role_id)
    )
    return dict(db.session.execute(query).all())


def count_team(access: Access) -> int:
    return db.session.scalars(select(func.count()).where(members_seen_by(access), _IS_ACTIVE)).one()


def count_by_office(access: Access) -> dict[UUID | None, int]:
    query = select(Membership.office_id, func.count()).where(members_seen_by(access), _IS_ACTIVE)
    return dict(db.session.execute(query.group_by(Membership.office_id)).all())


def members_among(access: Access, user_ids: Collection[UUID]) -> list[Member]:
    """Gives those who are in the team, in id order, which is the order to lock them in."""
    query = _members(access, _IS_ACTIVE, is_one_of(Membership.user_id, user_ids))
    return _with_access(access, db.session.execute(query.order_by(Membership.user_id)).all())


def members_with_phones(access: Access, phones: Collection[str]) -> dict[str, Member]:
    query = _members(access, _IS_ACTIVE, is_one_of(User.phone_number, phones))
    return {
        each.phone_number: each for each in _with_access(access, db.session.execute(query).all())
    }


def members_without_phones(access: Access, phones: Collection[str], limit: int) -> list[Member]:
    """Gives the first few in the team whose number is not among these."""
    query = _members(
        access, _IS_ACTIVE, User.phone_number != all_(literal(list(phones), LongArray(Text)))
    )
    return _with_access(access, db.session.execute(query.order_by(NAME_IN_TEAM).limit(limit)).all())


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
    rows = db.session.execute(select_names(access, is_one_of(Membership.user_id, user_ids)))
    return {user_id: (name, phone) for user_id, name, phone in rows}


def select_names(access: Access, which: ColumnElement[bool]) -> Select[UUID, str | None, str]:
    return _NAMES.where(which, only_checked(members_seen_by(access.in_every_office)))


def _chosen(access: Access, wanted: MemberFilter) -> Iterator[ColumnElement[bool]]:
    yield members_matching(access, wanted.q)
    if wanted.external_id is not None:
        yield Membership.external_id == wanted.external_id
    if wanted.role_id:
        yield exists().where(IS_HELD | _WAS_HELD_LAST, RoleAssignment.role_id == wanted.role_id)
    if wanted.office_id:
        yield in_office(Membership.office_id, wanted.office_id)


def members_matching(access: Access, search: str) -> ColumnElement[bool]:
    by_id = is_this_id(search, Membership.external_id)
    found = matches(search, Membership.known_phone, [Membership.name_keys]) | by_id
    candidates = may_match(search, access.company.id, MEMBER_FRAGMENTS)
    # Indexes answer the first condition whole. Mixed in, it would run `fragments()` for each row.
    return found if candidates is None else (candidates | by_id) & found


def _holdings(groups: set[_Alike], reader: Access) -> dict[_Alike, dict[str, Any]]:
    roles = read_roles({UUID(id_) for role_ids, _ in groups for id_ in role_ids.split()})
    holdings = {}
    for role_ids, paused in groups:
        held = (role for role in roles if str(role.id) in role_ids.split())
        kept = Access.through(held, reader.user_id, reader.company)._replace(is_paused=paused)
        holdings[role_ids, paused] = holdings_of(kept)
    return holdings


def _with_access(reader: Access, rows: Sequence[Sequence[Any]]) -> list[Member]:
    held = access_of_each([membership.user_id for membership, *_ in rows], reader.company)
    return [
        Member(m, name, own_name, phone, held[m.user_id].kept, reader)
        for m, name, own_name, phone in rows
    ]


def _members(
    access: Access, *conditions: ColumnElement[bool]
) -> Select[Membership, str | None, str | None, str]:
    return (
        select(Membership, NAME_IN_TEAM, KNOWN_NAME, KNOWN_PHONE)
        .join(User)
        .where(members_seen_by(access), *conditions)
        .execution_options(populate_existing=True)
    )
