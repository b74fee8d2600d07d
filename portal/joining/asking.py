"""A person who has proven their phone asks to join, or thinks better of it."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import select, update

from portal.accounts.users import NameRequest, lock_user
from portal.companies.access import Lock, get_company
from portal.companies.memberships import find_membership
from portal.companies.models import Company, MembershipStatus
from portal.core import clock
from portal.core.database import db
from portal.invitations.account_names import rename_user
from portal.joining.events import record_requests
from portal.joining.links import lock_link, why_shut
from portal.joining.models import IS_WAITING, JoinLink, JoinRequest, RequestStatus

MAX_TRIES = 3  # through one link


def ask_to_join(user_id: UUID, link: JoinLink, fields: object) -> None:
    """Does nothing if there is nothing to ask. The link's page then says why."""
    company, user = get_company(link.company_id, Lock.SHARED), lock_user(user_id)
    link = lock_link(link.id)
    if (
        why_shut(link, company)
        or is_member(user_id, link)
        or not may_ask(requests_of(user_id, link))
    ):
        return
    named = NameRequest.read(fields)
    if user.name is None:
        rename_user(user_id, named)
    request = JoinRequest(
        company_id=link.company_id,
        join_link_id=link.id,
        office_id=link.office_id,
        user_id=user_id,
        name=named.name,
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
    """Oldest first."""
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
    return len(earlier) < MAX_TRIES and all(r.status is RequestStatus.WITHDRAWN for r in earlier)


def is_member(user_id: UUID, link: JoinLink) -> bool:
    membership = find_membership(link.company_id, user_id)
    return membership is not None and membership.status is MembershipStatus.ACTIVE


def erase_from_requests(user_id: UUID | None, phones: Collection[str], placeholder: str) -> None:
    """A request keeps the number that it was made under, which its account may have left."""
    theirs = JoinRequest.phone_number.in_(phones) | (JoinRequest.user_id == user_id)
    for waiting in db.session.scalars(select(JoinRequest).where(theirs, IS_WAITING)).all():
        withdraw(waiting.user_id, waiting.join_link_id)
    nobody = {"name": None, "phone_number": placeholder}
    db.session.execute(update(JoinRequest).where(theirs).values(nobody))
