"""Reads about invitations: a company's, a phone's, and the one behind a link."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, case, exists, func, select
from sqlalchemy.orm import aliased

from portal.accounts.users import User
from portal.companies.access import Access, Actor, authorize
from portal.companies.models import Company, Membership, Permission, Role
from portal.core.database import db
from portal.core.documents import ExternalId
from portal.core.paging import Page, PageRequest, fetch_page
from portal.core.search import SearchText, matches
from portal.invitations.errors import InvitationNotFound
from portal.invitations.model import Invitation, Status, has_status

_Inviter = aliased(User)
_Invitee = aliased(User)
_ACCEPTED_BY = _Invitee.id == Invitation.accepted_by_user_id


def _as_known(
    user: type[User], now: SQLColumnExpression[str | None], kept: SQLColumnExpression[str | None]
) -> ColumnElement[str | None]:
    """A former member stays as they were on leaving: the company no longer sees their account."""
    known = select(case((Membership.ended_at.is_(None), now), else_=kept)).where(
        Membership.company_id == Invitation.company_id, Membership.user_id == user.id
    )
    return known.correlate_except(Membership).scalar_subquery()


@dataclass(frozen=True)
class InvitationView:
    """An invitation with the names that a page shows beside it."""

    invitation: Invitation
    company: Company
    role: Role
    inviter_name: str | None
    account_name: str | None  # known to the company only once the person has accepted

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
    query = select(*(func.count().filter(has_status(status)) for status in Status))
    query = query.select_from(Invitation).where(Invitation.company_id == actor.company_id)
    if search:
        query = query.outerjoin(_Invitee, _ACCEPTED_BY).where(_matching(search))
    return dict(zip(Status, db.session.execute(query).one(), strict=True))


def count_where(access: Access, which: ColumnElement[bool], search: str = "") -> int:
    query = select(func.count()).select_from(Invitation).outerjoin(_Invitee, _ACCEPTED_BY)
    conditions = (Invitation.company_id == access.company.id, which, _matching(search))
    return db.session.scalar(query.where(*conditions)) or 0


def get_invitation(actor: Actor, invitation_id: UUID) -> InvitationView:
    authorize(actor, Permission.MANAGE_USERS)
    view = find_invitation(invitation_id)
    if view is None or view.company.id != actor.company_id:
        raise InvitationNotFound
    return view


def find_invitations(company_id: UUID, ids: Collection[UUID]) -> dict[UUID, InvitationView]:
    rows = db.session.execute(_views(Invitation.company_id == company_id, Invitation.id.in_(ids)))
    return {row[0].id: InvitationView(*row) for row in rows}


def live_invitations(
    company_id: UUID, which: ColumnElement[bool], limit: int
) -> Page[InvitationView]:
    conditions = (Invitation.company_id == company_id, has_status(Status.PENDING), which)
    return _page(PageRequest(limit=limit), *conditions)


def find_invitation(invitation_id: UUID) -> InvitationView | None:
    """For whoever holds the link."""
    row = db.session.execute(_views(Invitation.id == invitation_id)).one_or_none()
    return InvitationView(*row) if row else None


def waiting_for(phone: str, page: PageRequest) -> Page[InvitationView]:
    return _page(page, _live_to(phone))


def has_live_invitation(phone: str) -> bool:
    return bool(db.session.scalar(select(exists().where(_live_to(phone)))))


def company_id_of(invitation_id: UUID) -> UUID:
    query = select(Invitation.company_id).where(Invitation.id == invitation_id)
    if company_id := db.session.scalar(query):
        return company_id
    raise InvitationNotFound


def _matching(search: str) -> ColumnElement[bool]:
    account_key = _as_known(_Invitee, _Invitee.search_key, Membership.last_search_key)
    return matches(search, Invitation.phone_number, [Invitation.search_key, account_key])


def _live_to(phone: str) -> ColumnElement[bool]:
    return (Invitation.phone_number == phone) & has_status(Status.PENDING)


def _page(page: PageRequest, *conditions: ColumnElement[bool]) -> Page[InvitationView]:
    order = (Invitation.created_at, Invitation.id)
    return fetch_page(_views(*conditions), page, by=order, item=InvitationView)


def _views(
    *conditions: ColumnElement[bool],
) -> Select[Invitation, Company, Role, str | None, str | None]:
    inviter, invitee = (_as_known(u, u.name, Membership.last_name) for u in (_Inviter, _Invitee))
    return (
        select(Invitation, Company, Role, inviter, invitee)
        .join(Company, Company.id == Invitation.company_id)
        .join(Role, Role.id == Invitation.target_role_id)
        .join(_Inviter, _Inviter.id == Invitation.invited_by_user_id)
        .outerjoin(_Invitee, _ACCEPTED_BY)
        .where(*conditions)
    )
