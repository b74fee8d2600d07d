"""Making and deleting join links, and whether one still takes requests."""

import enum
import secrets
from datetime import timedelta
from uuid import UUID

from pydantic import Field
from sqlalchemy import select

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.errors import RoleNotAssignable
from portal.companies.locks import Lock
from portal.companies.models import (
    CompanyInfo,
    Permission,
    Role,
    RoleInfo,
    RoleOrAgent,
    RoleStatus,
)
from portal.companies.offices import office_for
from portal.companies.roles.definitions import grantable_by_invitation
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.documents import Name, Request
from portal.core.errors import InvalidInput
from portal.core.events.log import Change, record
from portal.core.i18n import gettext
from portal.core.urls import without_trailing_marks
from portal.joining.events import JoinLinkChanged
from portal.joining.models import JoinLink, LinkNotFound, links_seen_by

MAX_LINKS = 200
DEFAULT_DAYS, MAX_DAYS = 7, 90
DEFAULT_REQUESTS, MAX_REQUESTS = 300, 10_000
CODES_PER_REQUEST, SPARE_CODES = 2, 10


class ClosedReason(enum.StrEnum):
    """Why a link takes no request."""

    DELETED = "Deleted"
    EXPIRED = "Expired"
    COMPANY = "Company"
    ROLE = "Role"
    FULL = "Full"


class LinkRequest(Request):
    name: Name
    target_role_id: RoleOrAgent
    office_id: UUID | None = None
    expires_in_days: int = Field(DEFAULT_DAYS, ge=1, le=MAX_DAYS, strict=True)
    max_requests: int = Field(DEFAULT_REQUESTS, ge=1, le=MAX_REQUESTS, strict=True)


def create_link(actor: Actor, fields: object) -> JoinLink:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.EXCLUSIVE)
    request, now = LinkRequest.read(fields), clock.now()
    access.company.require_open_to_agents()
    office_id = office_for(access, request.office_id)
    if not is_for_strangers(grantable_by_invitation(access, request.target_role_id)):
        raise RoleNotAssignable
    if len(undeleted_links(access.in_every_office)) >= MAX_LINKS:
        too_many = gettext("There can be %(limit)d join links. Delete one first", limit=MAX_LINKS)
        raise InvalidInput.at("name", too_many)
    link = JoinLink(
        company_id=actor.company_id,
        token=secrets.token_hex(8),
        name=request.name,
        target_role_id=request.target_role_id,
        office_id=office_id,
        max_requests=request.max_requests,
        codes_left=CODES_PER_REQUEST * request.max_requests + SPARE_CODES,
        created_by_user_id=actor.user_id,
        created_at=now,
        expires_at=now + timedelta(days=request.expires_in_days),
    )
    db.session.add(link)
    db.session.flush()
    _record(link, actor)
    return link


def delete_link(actor: Actor, link_id: UUID) -> None:
    """Ends the link. Requests that wait can still be approved."""
    link = get_link(authorize(actor, Permission.MANAGE_USERS, Lock.EXCLUSIVE), link_id)
    link.deleted_at = clock.now()
    _record(link, actor)


def get_link(access: Access, link_id: UUID) -> JoinLink:
    query = select(JoinLink).where(links_seen_by(access), JoinLink.deleted_at.is_(None))
    if link := db.session.scalar(query.where(JoinLink.id == link_id)):
        return link
    raise LinkNotFound


def undeleted_links(access: Access) -> list[JoinLink]:
    query = select(JoinLink).where(links_seen_by(access), JoinLink.deleted_at.is_(None))
    return list(db.session.scalars(query.order_by(JoinLink.created_at.desc())))


def links_with_state(access: Access) -> list[tuple[JoinLink, ClosedReason | None]]:
    links = undeleted_links(access)
    theirs = select(Role).where(is_one_of(Role.id, {link.target_role_id for link in links}))
    roles = {role.id: role for role in db.session.scalars(theirs)}
    return [(link, why_closed(link, access.company, roles[link.target_role_id])) for link in links]


def find_link(token: str) -> JoinLink | None:
    token = without_trailing_marks(token)
    if not (token.isascii() and token.isalnum()):
        return None
    return db.session.scalar(select(JoinLink).where(JoinLink.token == token.lower()))


def lock_link(link_id: UUID) -> JoinLink:
    return db.session.get_one(
        JoinLink, link_id, with_for_update={"key_share": True}, populate_existing=True
    )


def role_of(link: JoinLink) -> Role:
    return db.session.get_one(Role, link.target_role_id)


def is_for_strangers(role: RoleInfo) -> bool:
    """Whether a link may give the role. Approving asks again, since a role can be edited."""
    return role.status is RoleStatus.ACTIVE and not role.manages_anything


def why_closed(
    link: JoinLink, company: CompanyInfo, role: RoleInfo | None = None
) -> ClosedReason | None:
    reasons = {
        ClosedReason.DELETED: link.deleted_at is not None,
        ClosedReason.EXPIRED: link.is_expired,
        ClosedReason.COMPANY: not company.is_active,
        ClosedReason.ROLE: not is_for_strangers(role or role_of(link)),
        ClosedReason.FULL: link.requests >= link.max_requests,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _record(link: JoinLink, actor: Actor) -> None:
    payload = JoinLinkChanged.taken_from(link, is_deleted=link.deleted_at is not None)
    record(Change(link.id, payload, actor.user_id))
