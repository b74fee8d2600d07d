"""Reads about invitations: a company's, a phone's, and the one behind a link."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Select,
    SQLColumnExpression,
    Text,
    Uuid,
    any_,
    bindparam,
    case,
    func,
    select,
    type_coerce,
)

from portal.accounts.users import User
from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.api_keys import ApiKey
from portal.companies.built_once import PlainList, built_once, only_checked
from portal.companies.members.queries import KNOWN_NAME, KNOWN_PHONE, NAME_IN_TEAM
from portal.companies.models import Company, Membership, Permission, Role
from portal.companies.offices import NO_OFFICE
from portal.core.db.paging import Page, PageRequest, fetch_rows
from portal.core.db.session import LongArray, Model, any_transaction, db, is_one_of
from portal.invitations.errors import InvitationNotFound
from portal.invitations.models import (
    ANSWERED_AT,
    CURRENT_STATUS,
    IS_NOT_ERASED,
    Invitation,
    Status,
    has_status,
)
from portal.invitations.reading.filters import InvitationFilter, chosen_by, invitations_seen_by
from portal.invitations.reading.views import ExportedLine, InvitationView

MOST_AT_ONCE = 10_000
LINES_AT_A_TIME = 5000

_ORDER = (Invitation.created_at, Invitation.id)


def list_of_columns(*columns: SQLColumnExpression[Any]) -> PlainList:
    query = select(*columns).select_from(Invitation)
    return PlainList(lambda access: query.where(invitations_seen_by(access)), _ORDER)


_IDS = list_of_columns()


def page_of(
    access: Access, wanted: InvitationFilter, *also: ColumnElement[bool]
) -> Page[InvitationView]:
    found = page_of_rows(access, wanted, _IDS, *also)
    return _as_views(found, lambda ids: visible_views(access, ids))


def page_of_rows(
    access: Access, wanted: InvitationFilter, rows: PlainList, *also: ColumnElement[bool]
) -> Page[Sequence[Any]]:
    if not wanted.is_filtered:
        return rows.page(access, wanted, *also)
    with any_transaction():  # a filter may have to read
        return rows.page(access, wanted, *chosen_by(access, wanted), *also)


def get_visible_row(access: Access, invitation_id: UUID, rows: PlainList) -> Sequence[Any]:
    page = rows.page(access, PageRequest(), Invitation.id == invitation_id)
    if not page.items:
        raise InvitationNotFound
    return page.items[0]


def lines_to_export(
    actor: Actor, fields: object, sms_status: ColumnElement[Any], *also: ColumnElement[bool]
) -> Page[ExportedLine]:
    """A long page of plain values. Whole rows are slow to load."""
    access, wanted = authorize(actor, Permission.READ_USERS), InvitationFilter.read(fields)
    query = select(
        func.coalesce(_member_name(), Invitation.invitee_name),
        Invitation.phone_number,
        type_coerce(CURRENT_STATUS, Text),
        Invitation.target_role_id.cast(Text),
        func.coalesce(Invitation.company_key_id, Invitation.invited_by_user_id).cast(Text),
        Invitation.expires_at,
        case((has_status(Status.PENDING), Invitation.id)),
        ANSWERED_AT,
        type_coerce(sms_status, Text),
        func.coalesce(Invitation.office_id, NO_OFFICE).cast(Text),
    ).where(*chosen_by(access, wanted), *also)
    page = fetch_rows(query, wanted.model_copy(update={"limit": LINES_AT_A_TIME}), by=_ORDER)
    return Page(list(map(ExportedLine._make, page.items)), page.next_cursor)


def ids_of(access: Access, wanted: InvitationFilter, *also: ColumnElement[bool]) -> Select[UUID]:
    """Selects the ids, newest first: one more than anything is done to at once."""
    query = select(Invitation.id).where(*chosen_by(access, wanted), *also)
    return query.order_by(Invitation.created_at.desc(), Invitation.id.desc()).limit(
        MOST_AT_ONCE + 1
    )


def count_matching(access: Access, wanted: InvitationFilter, *also: ColumnElement[bool]) -> int:
    """Counts to just past `MOST_AT_ONCE`, so that no mix of filters counts a million rows."""
    some = ids_of(access, wanted, *also).subquery()
    return db.session.scalars(select(func.count()).select_from(some)).one()


def count_where(access: Access, which: ColumnElement[bool]) -> int:
    query = select(func.count()).select_from(Invitation)
    return db.session.scalars(query.where(invitations_seen_by(access), which)).one()


def get_visible_invitation(actor: Actor, invitation_id: UUID) -> InvitationView:
    access = authorize(actor, Permission.READ_USERS)
    if view := visible_views(access, [invitation_id]).get(invitation_id):
        return view
    raise InvitationNotFound


def visible_views(access: Access, ids: Collection[UUID]) -> dict[UUID, InvitationView]:
    rows = _visible(access, ids=list(ids)) if ids else ()
    return {each.id: InvitationView(each, access.company, *others) for each, *others in rows}


def live_among(access: Access, ids: Collection[UUID], limit: int) -> Page[InvitationView]:
    wanted = InvitationFilter(status=Status.PENDING, limit=limit)
    return page_of(access, wanted, is_one_of(Invitation.id, ids))


def live_invitations(
    company_id: UUID, which: ColumnElement[bool], limit: int
) -> Page[InvitationView]:
    """Lists those that wait, in any office. Managers are shown `live_among`."""
    conditions = (Invitation.company_id == company_id, has_status(Status.PENDING), which)
    return _page(PageRequest(limit=limit), *conditions)


def find_invitation_unchecked(invitation_id: UUID) -> InvitationView | None:
    return views_unchecked([invitation_id]).get(invitation_id)


def views_unchecked(ids: Collection[UUID]) -> dict[UUID, InvitationView]:
    """Reads invitations of any company: the caller checks who may see them."""
    rows = db.session.execute(_of_any_company(), {"ids": list(ids)}) if ids else ()
    return {each.id: InvitationView(each, *others) for each, *others in rows}


def waiting_for(phone: str, page: PageRequest) -> Page[InvitationView]:
    return _page(page, _live_to(phone))


def live_from(company_id: UUID, phone: str) -> InvitationView | None:
    """The company's newest invitation that waits for this phone."""
    found = live_invitations(company_id, Invitation.phone_number == phone, limit=1).items
    return found[0] if found else None


def count_waiting_for(phone: str) -> int:
    return db.session.scalars(select(func.count()).where(_live_to(phone))).one()


def company_id_of(invitation_id: UUID) -> UUID:
    query = select(Invitation.company_id).where(Invitation.id == invitation_id)
    if company_id := db.session.scalar(query):
        return company_id
    raise InvitationNotFound


def _live_to(phone: str) -> ColumnElement[bool]:
    return (Invitation.phone_number == phone) & has_status(Status.PENDING)


def _page(page: PageRequest, *conditions: ColumnElement[bool]) -> Page[InvitationView]:
    return _as_views(fetch_rows(select().where(*conditions), page, by=_ORDER), views_unchecked)


def _as_views(
    found: Page[Sequence[Any]], read: Callable[[list[UUID]], dict[UUID, InvitationView]]
) -> Page[InvitationView]:
    """Ids come first, and from an index alone: a search may pass over the whole company."""
    ids = [id_ for _, id_ in found.items]
    views = read(ids)
    return Page([views[id_] for id_ in ids if id_ in views], found.next_cursor)


@built_once
def _visible(access: Access) -> Select[*tuple[Any, ...]]:
    return _views(Invitation).where(only_checked(invitations_seen_by(access)))


@cache
def _of_any_company() -> Select[*tuple[Any, ...]]:
    return _views(Invitation, Company).join(Company, Company.id == Invitation.company_id)


@cache
def _views(*first: type[Model]) -> Select[*tuple[Any, ...]]:
    return (
        select(*first, Role, KNOWN_NAME, _member_name(), NAME_IN_TEAM, KNOWN_PHONE, ApiKey.name)
        .select_from(Invitation)
        .outerjoin(Membership, _is_member(Invitation.invited_by_user_id))
        .outerjoin(User, User.id == Membership.user_id)
        .outerjoin(ApiKey, ApiKey.id == Invitation.company_key_id)
        .join(Role, Role.id == Invitation.target_role_id)
        .where(Invitation.id == any_(bindparam("ids", type_=LongArray(Uuid))))
        .execution_options(prepare=True)
    )


def _member_name() -> ColumnElement[str | None]:
    """The invitee's name in the team, once they have accepted."""
    invitee = select(NAME_IN_TEAM).join_from(Membership, User).correlate(Invitation)
    accepted = _is_member(Invitation.accepted_by_user_id) & IS_NOT_ERASED  # they may have come back
    return invitee.where(accepted).scalar_subquery()


def _is_member(user_id: SQLColumnExpression[UUID | None]) -> ColumnElement[bool]:
    is_theirs = Membership.user_id == user_id
    return is_theirs & only_checked(Membership.company_id == Invitation.company_id)
