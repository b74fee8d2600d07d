"""Reads about invitations: a company's, a phone's, and the one behind a link."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, exists, func, select

from portal.accounts.users import User
from portal.companies.access import Access, Actor, authorize
from portal.companies.members import KNOWN_NAME, KNOWN_PHONE, NAME_IN_TEAM
from portal.companies.models import Company, Membership, Permission, Role
from portal.core.database import db, is_one_of
from portal.core.documents import ExternalId
from portal.core.paging import Page, PageRequest, fetch_page
from portal.core.search import SearchText, matches
from portal.invitations.errors import InvitationNotFound
from portal.invitations.model import Invitation, Status, has_status, is_overdue


@dataclass(frozen=True)
class InvitationView:
    """An invitation with the names that a page shows beside it."""

    invitation: Invitation
    company: Company
    role: Role
    inviter_name: str | None
    account_name: str | None  # known to the company only once the person has accepted
    # For managers, where the inviter's account has no name.
    inviter_name_in_team: str | None = None
    inviter_phone: str | None = None

    @property
    def name(self) -> str | None:
        return self.invitation.invitee_name or self.account_name


class InvitationFilter(PageRequest):
    status: Status | None = None
    q: SearchText = ""
    external_id: ExternalId | None = None


def list_invitations(
    actor: Actor, fields: object, *also: ColumnElement[bool]
) -> Page[InvitationView]:
    authorize(actor, Permission.MANAGE_USERS)
    wanted = InvitationFilter.read(fields)
    conditions = [Invitation.company_id == actor.company_id, *also]
    if wanted.status:
        conditions.append(has_status(wanted.status))
    if wanted.q:
        conditions.append(_matching(wanted.q))
    if wanted.external_id is not None:
        conditions.append(Invitation.external_id == wanted.external_id)
    return _page(wanted, *conditions)


def count_by_status(actor: Actor, search: str = "") -> dict[Status, int]:
    authorize(actor, Permission.MANAGE_USERS)
    theirs = (Invitation.company_id == actor.company_id) & _matching(search)
    overdue = select(func.count()).select_from(Invitation).where(theirs, is_overdue())
    rows = db.session.execute(  # in one statement, since the expiry job may be at work
        select(Invitation.status, func.count(), overdue.scalar_subquery().correlate(None))
        .where(theirs)
        .group_by(Invitation.status)
    )
    counts = dict.fromkeys(Status, 0)
    for stored, total, late in rows:
        counts[stored] += total
        if stored is Status.PENDING:
            counts[Status.PENDING] -= late
            counts[Status.EXPIRED] += late
    return counts


def count_where(access: Access, which: ColumnElement[bool], search: str = "") -> int:
    query = select(func.count()).select_from(Invitation)
    conditions = (Invitation.company_id == access.company.id, which, _matching(search))
    return db.session.scalar(query.where(*conditions)) or 0


def get_invitation(actor: Actor, invitation_id: UUID) -> InvitationView:
    authorize(actor, Permission.MANAGE_USERS)
    view = find_invitation(invitation_id)
    if view is None or view.company.id != actor.company_id:
        raise InvitationNotFound
    return view


def find_invitations(company_id: UUID, ids: Collection[UUID]) -> dict[UUID, InvitationView]:
    return _views_by_id(Invitation.company_id == company_id, is_one_of(Invitation.id, ids))


def live_invitations(
    company_id: UUID, which: ColumnElement[bool], limit: int
) -> Page[InvitationView]:
    conditions = (Invitation.company_id == company_id, has_status(Status.PENDING), which)
    return _page(PageRequest(limit=limit), *conditions)


def find_invitation(invitation_id: UUID) -> InvitationView | None:
    return views_of([invitation_id]).get(invitation_id)


def views_of(invitation_ids: Collection[UUID]) -> dict[UUID, InvitationView]:
    """Of any company: the caller checks who may see them."""
    return _views_by_id(is_one_of(Invitation.id, invitation_ids))


def waiting_for(phone: str, page: PageRequest) -> Page[InvitationView]:
    return _page(page, _live_to(phone))


def live_from(company_id: UUID, phone: str) -> InvitationView | None:
    """The company's newest invitation that waits for this phone."""
    found = live_invitations(company_id, Invitation.phone_number == phone, limit=1).items
    return found[0] if found else None


def count_waiting_for(phone: str) -> int:
    return db.session.scalars(select(func.count()).where(_live_to(phone))).one()


def has_live_invitation(phone: str) -> bool:
    return bool(db.session.scalar(select(exists().where(_live_to(phone)))))


def company_id_of(invitation_id: UUID) -> UUID:
    query = select(Invitation.company_id).where(Invitation.id == invitation_id)
    if company_id := db.session.scalar(query):
        return company_id
    raise InvitationNotFound


def _matching(search: str) -> ColumnElement[bool]:
    name_keys = [Invitation.search_key, Invitation.account_search_key]
    return matches(search, Invitation.phone_number, name_keys)


def _live_to(phone: str) -> ColumnElement[bool]:
    return (Invitation.phone_number == phone) & has_status(Status.PENDING)


def _page(page: PageRequest, *conditions: ColumnElement[bool]) -> Page[InvitationView]:
    """The ids come first, from an index alone: a search may pass over the whole company."""
    order = (Invitation.created_at, Invitation.id)
    found = fetch_page(
        select(Invitation.id).where(*conditions), page, by=order, item=lambda id_: id_
    )
    views = views_of(found.items)
    return Page([views[id_] for id_ in found.items], found.next_cursor)


def _views_by_id(*conditions: ColumnElement[bool]) -> dict[UUID, InvitationView]:
    return {
        row[0].id: InvitationView(*row) for row in db.session.execute(_views().where(*conditions))
    }


@cache
def _views() -> Select[*tuple[Any, ...]]:
    inviter, invitee = Invitation.invited_by_user_id, Invitation.accepted_by_user_id
    return (
        select(Invitation, Company, Role)
        .add_columns(_of_member(inviter, KNOWN_NAME), _of_member(invitee, KNOWN_NAME))
        .add_columns(_of_member(inviter, NAME_IN_TEAM), _of_member(inviter, KNOWN_PHONE))
        .join(Company, Company.id == Invitation.company_id)
        .join(Role, Role.id == Invitation.target_role_id)
    )


def _of_member(
    user_id: SQLColumnExpression[UUID | None], fact: ColumnElement[Any]
) -> ColumnElement[Any]:
    known = select(fact).select_from(Membership).join(User)
    theirs = known.where(
        Membership.company_id == Invitation.company_id, Membership.user_id == user_id
    )
    return theirs.correlate(Invitation).scalar_subquery()
