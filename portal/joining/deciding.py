"""A manager's queue of requests. Approving makes an ordinary invitation, and opens nothing."""

from collections.abc import Collection, Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, Select, func, select

from portal.accounts.users import User
from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.built_once import built_once
from portal.companies.errors import RoleNotAssignable
from portal.companies.locks import Lock
from portal.companies.members.history import Source
from portal.companies.models import Permission
from portal.companies.queries import phones_of_members
from portal.core.db.paging import Page, PageRequest, fetch_page
from portal.core.db.search import SearchText
from portal.core.db.session import db, is_one_of
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.core.phones import is_erased
from portal.invitations.answering import note_signed_in
from portal.invitations.errors import DuplicateInvitation
from portal.invitations.inviting.creating import InviteRequest, invite_each
from portal.invitations.models import Invitation
from portal.joining.events import record_requests
from portal.joining.links import is_for_strangers, role_of
from portal.joining.models import (
    IS_WAITING,
    JoinLink,
    JoinRequest,
    NotWaiting,
    NumberLeft,
    RequestNotFound,
    RequestStatus,
    requests_matching,
    requests_seen_by,
)

Results = dict[UUID, JoinRequest | Refusal]


class InvitedElsewhere(DuplicateInvitation):
    message = N_("Another office has already invited this person")


class RequestFilter(PageRequest):
    q: SearchText = ""
    status: RequestStatus | None = None
    join_link_id: UUID | None = None


def list_requests(access: Access, fields: object) -> Page[JoinRequest]:
    wanted = RequestFilter.read(fields)
    query = select(JoinRequest).where(requests_seen_by(access), requests_matching(wanted.q))
    if wanted.status:
        query = query.where(JoinRequest.status == wanted.status)
    if wanted.join_link_id:
        query = query.where(JoinRequest.join_link_id == wanted.join_link_id)
    return fetch_page(query, wanted, by=(JoinRequest.created_at, JoinRequest.id), item=lambda r: r)


def requests_among(access: Access, request_ids: Collection[UUID]) -> Sequence[JoinRequest]:
    """Those that the manager can see, oldest first."""
    query = select(JoinRequest).where(
        requests_seen_by(access), is_one_of(JoinRequest.id, request_ids)
    )
    return db.session.scalars(query.order_by(JoinRequest.created_at)).all()


def count_requests(access: Access, fields: object) -> dict[RequestStatus, int]:
    matching = requests_matching(RequestFilter.read(fields).q)
    query = select(JoinRequest.status, func.count()).where(requests_seen_by(access), matching)
    return dict.fromkeys(RequestStatus, 0) | dict(
        db.session.execute(query.group_by(JoinRequest.status)).all()
    )


def count_waiting(access: Access, *also: ColumnElement[bool]) -> int:
    found = db.session.execute(_counting(access).where(*also)) if also else _count(access)
    return int(found.scalar_one())


def _counting(access: Access) -> Select[int]:
    return select(func.count()).where(requests_seen_by(access), IS_WAITING)


_count = built_once(_counting)


def links_of(requests: Sequence[JoinRequest]) -> dict[UUID, JoinLink]:
    query = select(JoinLink).where(is_one_of(JoinLink.id, {r.join_link_id for r in requests}))
    return {link.id: link for link in db.session.scalars(query)}


def approve(
    actor: Actor, request_ids: Collection[UUID], new_people: Collection[UUID] = ()
) -> Results:
    """Invites each. One who has joined meanwhile is approved with no invitation."""
    access = authorize(actor, Permission.MANAGE_USERS, Lock.BATCH)
    results, waiting = _lock(access, request_ids)
    links = links_of(waiting)
    unfit = {id_ for id_, link in links.items() if not is_for_strangers(role_of(link))}
    results |= {r.id: RoleNotAssignable() for r in waiting if r.join_link_id in unfit}
    results |= dict.fromkeys(_from_numbers_since_left(waiting), NumberLeft())
    waiting = [request for request in waiting if results[request.id] is request]
    members = phones_of_members(access.in_every_office, [r.phone_number for r in waiting])
    joined = [request for request in waiting if request.phone_number in members]
    for request in joined:  # there is nothing to invite them to
        request.settle(RequestStatus.APPROVED)
    waiting = [request for request in waiting if request.phone_number not in members]
    wanted = [
        _invitation_for(request, links[request.join_link_id], request.id in new_people)
        for request in waiting
    ]
    invited = invite_each(access, wanted, Source.JOIN_LINK) if wanted else []
    for request, outcome in zip(waiting, invited, strict=True):
        if isinstance(outcome, Invitation):
            request.settle(RequestStatus.APPROVED, outcome.id)
        elif isinstance(outcome, DuplicateInvitation) and outcome.invitation_id:
            request.settle(RequestStatus.APPROVED, outcome.invitation_id)  # that one will do
        else:
            is_elsewhere = isinstance(outcome, DuplicateInvitation)
            results[request.id] = InvitedElsewhere(None) if is_elsewhere else outcome
    approved = [request for request in waiting if request.status is RequestStatus.APPROVED]
    note_signed_in([request.invitation_id for request in approved if request.invitation_id])
    record_requests(joined + approved, actor.user_id)
    return results


def reject(actor: Actor, request_ids: Collection[UUID]) -> Results:
    results, waiting = _lock(authorize(actor, Permission.MANAGE_USERS, Lock.BATCH), request_ids)
    _reject(waiting, actor.user_id)
    return results


def reopen(actor: Actor, request_id: UUID) -> None:
    """Puts a rejected request back in the queue. Any other is left as it is."""
    access = authorize(actor, Permission.MANAGE_USERS, Lock.BATCH)
    access.company.require_open_to_agents()
    seen = select(JoinRequest).where(requests_seen_by(access), JoinRequest.id == request_id)
    if (request := db.session.scalar(seen.with_for_update(key_share=True))) is None:
        raise RequestNotFound
    if _from_numbers_since_left([request]) or is_erased(request.phone_number):
        raise NumberLeft
    if request.status is RequestStatus.REJECTED:
        request.status, request.version = RequestStatus.WAITING, request.version + 1
        if request.office_id not in access.open_office_ids:  # archived since
            request.office_id = None
        record_requests([request], actor.user_id)


def reject_all(company_id: UUID, actor_id: UUID | None) -> None:
    """Rejects all that wait, as a step of closing the company, which is locked."""
    waiting = select(JoinRequest).where(JoinRequest.company_id == company_id, IS_WAITING)
    _reject(db.session.scalars(waiting.with_for_update(key_share=True)).all(), actor_id)


def _reject(requests: Sequence[JoinRequest], actor_id: UUID | None) -> None:
    for request in requests:
        request.settle(RequestStatus.REJECTED)
    record_requests(requests, actor_id)


def _from_numbers_since_left(requests: Sequence[JoinRequest]) -> Sequence[UUID]:
    moved = select(JoinRequest.id).join(User).where(User.phone_number != JoinRequest.phone_number)
    return db.session.scalars(
        moved.where(is_one_of(JoinRequest.id, [r.id for r in requests]))
    ).all()


def _lock(access: Access, request_ids: Collection[UUID]) -> tuple[Results, list[JoinRequest]]:
    query = select(JoinRequest).where(
        requests_seen_by(access), is_one_of(JoinRequest.id, request_ids)
    )
    found = db.session.scalars(
        query.order_by(JoinRequest.created_at).with_for_update(key_share=True),
        execution_options={"populate_existing": True},
    ).all()
    results: Results = {id_: RequestNotFound() for id_ in request_ids}
    results |= {r.id: r if r.status is RequestStatus.WAITING else NotWaiting() for r in found}
    return results, [request for request in found if request.status is RequestStatus.WAITING]


def _invitation_for(request: JoinRequest, link: JoinLink, new_person: bool) -> InviteRequest:
    return InviteRequest.model_construct(
        phone_number=request.phone_number,
        invitee_name=request.name,
        target_role_id=link.target_role_id,
        office_id=request.office_id,
        new_person=new_person,
    )
