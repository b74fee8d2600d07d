"""A manager's queue of requests. Approving makes an ordinary invitation, and opens nothing."""

from collections.abc import Collection, Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, func, select

from portal.companies.access import Access, Actor, Lock, authorize
from portal.companies.errors import RoleNotAssignable
from portal.companies.models import Permission
from portal.companies.spells import Source
from portal.core.database import db, is_one_of
from portal.core.errors import Refusal
from portal.core.paging import Page, PageRequest, fetch_page
from portal.invitations.errors import DuplicateInvitation
from portal.invitations.inviting import InviteRequest, invite_each, take_turns_with_batches
from portal.invitations.model import Invitation
from portal.joining.events import record_requests
from portal.joining.links import is_for_strangers, role_of
from portal.joining.models import (
    IS_WAITING,
    JoinLink,
    JoinRequest,
    NotWaiting,
    RequestNotFound,
    RequestStatus,
    requests_seen_by,
)

Results = dict[UUID, JoinRequest | Refusal]


class RequestFilter(PageRequest):
    status: RequestStatus | None = None
    join_link_id: UUID | None = None


def list_requests(access: Access, fields: object) -> Page[JoinRequest]:
    wanted = RequestFilter.read(fields)
    query = select(JoinRequest).where(requests_seen_by(access))
    if wanted.status:
        query = query.where(JoinRequest.status == wanted.status)
    if wanted.join_link_id:
        query = query.where(JoinRequest.join_link_id == wanted.join_link_id)
    return fetch_page(query, wanted, by=(JoinRequest.created_at, JoinRequest.id), item=lambda r: r)


def count_requests(access: Access) -> dict[RequestStatus, int]:
    query = select(JoinRequest.status, func.count()).where(requests_seen_by(access))
    return dict.fromkeys(RequestStatus, 0) | dict(
        db.session.execute(query.group_by(JoinRequest.status)).all()
    )


def count_waiting(access: Access, *also: ColumnElement[bool]) -> int:
    return db.session.scalars(
        select(func.count()).where(requests_seen_by(access), IS_WAITING, *also)
    ).one()


def links_of(requests: Sequence[JoinRequest]) -> dict[UUID, JoinLink]:
    query = select(JoinLink).where(is_one_of(JoinLink.id, {r.join_link_id for r in requests}))
    return {link.id: link for link in db.session.scalars(query)}


def approve(actor: Actor, request_ids: Collection[UUID]) -> Results:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
    results, waiting = _lock(access, request_ids)
    links = links_of(waiting)
    unfit = {id_ for id_, link in links.items() if not is_for_strangers(role_of(link))}
    results |= {r.id: RoleNotAssignable() for r in waiting if r.join_link_id in unfit}
    waiting = [request for request in waiting if request.join_link_id not in unfit]
    wanted = [_invitation_for(request, links[request.join_link_id]) for request in waiting]
    invited = invite_each(access, wanted, Source.JOIN_LINK) if wanted else []
    for request, outcome in zip(waiting, invited, strict=True):
        if isinstance(outcome, Invitation):
            request.settle(RequestStatus.APPROVED, outcome.id)
        elif isinstance(outcome, DuplicateInvitation) and outcome.invitation_id:
            request.settle(RequestStatus.APPROVED, outcome.invitation_id)  # that one will do
        else:
            results[request.id] = outcome
    record_requests((r for r in waiting if r.status is RequestStatus.APPROVED), actor.user_id)
    return results


def reject(actor: Actor, request_ids: Collection[UUID]) -> Results:
    results, waiting = _lock(authorize(actor, Permission.MANAGE_USERS, Lock.SHARED), request_ids)
    _reject(waiting, actor.user_id)
    return results


def reject_all(company_id: UUID, actor_id: UUID | None) -> None:
    """A step of closing the company, which is locked."""
    waiting = select(JoinRequest).where(JoinRequest.company_id == company_id, IS_WAITING)
    _reject(db.session.scalars(waiting.with_for_update(key_share=True)).all(), actor_id)


def _reject(requests: Sequence[JoinRequest], actor_id: UUID | None) -> None:
    for request in requests:
        request.settle(RequestStatus.REJECTED)
    record_requests(requests, actor_id)


def _lock(access: Access, request_ids: Collection[UUID]) -> tuple[Results, list[JoinRequest]]:
    take_turns_with_batches(access.company.id)
    query = select(JoinRequest).where(
        requests_seen_by(access), is_one_of(JoinRequest.id, request_ids)
    )
    found = db.session.scalars(
        query.order_by(JoinRequest.created_at).with_for_update(key_share=True)
    ).all()
    results: Results = {id_: RequestNotFound() for id_ in request_ids}
    results |= {r.id: r if r.status is RequestStatus.WAITING else NotWaiting() for r in found}
    return results, [request for request in found if request.status is RequestStatus.WAITING]


def _invitation_for(request: JoinRequest, link: JoinLink) -> InviteRequest:
    return InviteRequest.model_construct(
        phone_number=request.phone_number,
        invitee_name=request.name,
        target_role_id=link.target_role_id,
        office_id=request.office_id,
    )
