"""A person who has proven their phone asks to join, or thinks better of it."""

from uuid import UUID

from sqlalchemy import ColumnElement, exists, select

from portal.accounts.users import NameRequest, User, lock_user
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.memberships import find_membership
from portal.companies.models import Company, MembershipStatus
from portal.core import clock
from portal.core.db.session import db
from portal.core.phones import is_a_number
from portal.invitations.models import Invitation, Status, has_status
from portal.invitations.reading.search import rename_user
from portal.invitations.revoking import revoke_all
from portal.joining.events import record_requests
from portal.joining.links import lock_link, why_closed
from portal.joining.models import IS_WAITING, JoinLink, JoinRequest, RequestStatus

MAX_TRIES = 3  # through one link


def ask_to_join(user_id: UUID, link: JoinLink, fields: object) -> None:
    """Makes a request, or renames a waiting one. If they may not ask, the link's page says why."""
    company, user = get_company(link.company_id, Lock.SHARED), lock_user(user_id)
    link = lock_link(link.id)
    earlier = requests_of(user_id, link)
    if earlier and earlier[-1].status is RequestStatus.WAITING:  # from an old tab: only the name
        earlier[-1].name = _take_name(user, fields, earlier)
        return
    if not is_a_number(user.phone_number):  # approval makes an invitation, which is to a phone
        return
    if why_closed(link, company) or is_member(user_id, link) or not may_ask(earlier):
        return
    name = _take_name(user, fields, earlier)
    request = JoinRequest(
        company_id=link.company_id,
        join_link_id=link.id,
        office_id=link.office_id,
        user_id=user_id,
        name=name,
        phone_number=user.phone_number,
        status=RequestStatus.WAITING,
        created_at=clock.now(),
        version=1,
    )
    link.requests += 1
    db.session.add(request)
    db.session.flush()
    record_requests([request], None)


def withdraw(user_id: UUID, link_id: UUID) -> None:
    link = lock_link(link_id)
    theirs = select(JoinRequest).where(
        JoinRequest.user_id == user_id, JoinRequest.join_link_id == link_id, IS_WAITING
    )
    for request in db.session.scalars(theirs.with_for_update(key_share=True)).all():
        request.settle(RequestStatus.WITHDRAWN)
        link.requests -= 1
        record_requests([request], None)


def requests_of(user_id: UUID, link: JoinLink) -> list[JoinRequest]:
    """The person's requests through this link, oldest first."""
    theirs = select(JoinRequest).where(
        JoinRequest.user_id == user_id, JoinRequest.join_link_id == link.id
    )
    return list(db.session.scalars(theirs.order_by(JoinRequest.created_at)))


def waiting_links_of(user_id: UUID) -> list[tuple[JoinLink, Company]]:
    query = (
        select(JoinLink, Company)
        .join_from(JoinLink, JoinRequest)
        .join(Company, Company.id == JoinLink.company_id)
    )
    return list(db.session.execute(query.where(JoinRequest.user_id == user_id, IS_WAITING)))


def may_ask(earlier: list[JoinRequest]) -> bool:
    """Whether a non-member may ask: each earlier request was withdrawn, or has run its course."""
    approved = [request.invitation_id for request in earlier if request.invitation_id]
    open_or_revoked = has_status(Status.PENDING) | has_status(Status.REVOKED)
    stands = exists().where(Invitation.id.in_(approved), open_or_revoked)
    return (
        len(earlier) < MAX_TRIES
        and not any(r.status in (RequestStatus.WAITING, RequestStatus.REJECTED) for r in earlier)
        and not (approved and db.session.scalar(select(stands)))
    )


def _take_name(user: User, fields: object, earlier: list[JoinRequest]) -> str:
    """Reads the name. The account takes it if it has none, or only one from an earlier request."""
    named = NameRequest.read(fields)
    if user.name in (None, *(request.name for request in earlier)):
        rename_user(user.id, named)
    return named.name


def is_member(user_id: UUID, link: JoinLink) -> bool:
    membership = find_membership(link.company_id, user_id)
    return membership is not None and membership.status is MembershipStatus.ACTIVE


def end_requests_from_other_numbers(user_id: UUID, phone: str) -> None:
    """Ends requests from earlier numbers, so that their next holders cannot join as this person."""
    stale = (JoinRequest.user_id == user_id) & (JoinRequest.phone_number != phone)
    withdraw_all(stale)
    approved = select(JoinRequest.company_id, JoinRequest.invitation_id).where(
        stale, JoinRequest.invitation_id.is_not(None)
    )
    for company_id, invitation_id in db.session.execute(approved).all():
        revoke_all(company_id, Invitation.id == invitation_id, None, Cause.NUMBER_LEFT)


def withdraw_all(which: ColumnElement[bool]) -> None:
    for waiting in db.session.scalars(select(JoinRequest).where(which, IS_WAITING)).all():
        withdraw(waiting.user_id, waiting.join_link_id)
