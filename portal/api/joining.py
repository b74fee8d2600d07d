"""Join links, and the requests made through them."""

from collections.abc import Callable
from datetime import datetime
from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.api.credentials import caller_in_company
from portal.api.documents import PageOf
from portal.api.inputs import json_body, query_fields
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.api_keys import Scope
from portal.companies.errors import COMPANY_REFUSALS, ROLE_REFUSALS
from portal.companies.models import Permission
from portal.core.db.session import transaction
from portal.core.documents import Document
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.invitations.errors import DuplicateInvitation
from portal.joining import deciding, links
from portal.joining.models import (
    JoinLink,
    JoinRequest,
    LinkNotFound,
    NotWaiting,
    RequestNotFound,
    RequestStatus,
)

bp = Blueprint("joining", __name__, url_prefix="/companies/my")

_UNSETTLED = (RequestNotFound, NotWaiting)


class JoinLinkDocument(Document):
    join_link_id: UUID
    name: str
    url: str
    target_role_id: UUID
    office_id: UUID | None
    expires_at: datetime
    max_requests: int
    requests: int

    @classmethod
    def of(cls, link: JoinLink) -> "JoinLinkDocument":
        return cls.taken_from(link, join_link_id=link.id)


class JoinRequestDocument(Document):
    join_request_id: UUID
    join_link_id: UUID
    office_id: UUID | None
    name: str | None
    phone_number: str
    status: RequestStatus
    invitation_id: UUID | None
    created_at: datetime

    @classmethod
    def of(cls, request: JoinRequest) -> "JoinRequestDocument":
        return cls.taken_from(request, join_request_id=request.id)


@bp.get("/join-links")
@opened_to(Scope.READ_INVITATIONS, member_key=True)
@described("List join links", gives=PageOf[JoinLinkDocument])
def list_links() -> ResponseReturnValue:
    """Newest first, all on one page."""
    with transaction():
        found = links.undeleted_links(authorize(caller_in_company(), Permission.MANAGE_USERS))
    return PageOf[JoinLinkDocument](
        items=map(JoinLinkDocument.of, found), next_cursor=None
    ).as_json()


@bp.post("/join-links")
@opened_to(Scope.WRITE_INVITATIONS)
@described(
    "Make a join link",
    status=201,
    body=links.LinkRequest,
    gives=JoinLinkDocument,
    refusals=[*COMPANY_REFUSALS, *ROLE_REFUSALS],
)
def create_link() -> ResponseReturnValue:
    """Its role holds no `identity.` permission."""
    with transaction():
        link = links.create_link(caller_in_company(), json_body())
    return JoinLinkDocument.of(link).as_json(), 201


@bp.delete("/join-links/<id:join_link_id>")
@opened_to(Scope.WRITE_INVITATIONS)
@described("Delete a join link", status=204, refusals=[LinkNotFound])
def delete_link(join_link_id: UUID) -> ResponseReturnValue:
    """Its requests that wait can still be approved."""
    with transaction():
        links.delete_link(caller_in_company(), join_link_id)
    return "", 204


@bp.get("/join-requests")
@opened_to(Scope.READ_INVITATIONS, member_key=True)
@described("List join requests", query=deciding.RequestFilter, gives=PageOf[JoinRequestDocument])
def list_requests() -> ResponseReturnValue:
    """Newest first."""
    with transaction():
        access = authorize(caller_in_company(), Permission.READ_USERS)
        page = deciding.list_requests(access, query_fields())
    items = map(JoinRequestDocument.of, page.items)
    return PageOf[JoinRequestDocument](items=items, next_cursor=page.next_cursor).as_json()


@bp.post("/join-requests/<id:join_request_id>/approve")
@opened_to(Scope.WRITE_INVITATIONS)
@described(
    "Approve a request",
    gives=JoinRequestDocument,
    refusals=[
        *_UNSETTLED,
        *COMPANY_REFUSALS,
        *ROLE_REFUSALS,
        DuplicateInvitation,
        InvalidInput,
        RateLimited,
    ],
)
def approve(join_request_id: UUID) -> ResponseReturnValue:
    """Invites the person, or takes the invitation that already waits for them."""
    return _settled(deciding.approve, join_request_id)


@bp.post("/join-requests/<id:join_request_id>/reject")
@opened_to(Scope.WRITE_INVITATIONS)
@described("Reject a request", gives=JoinRequestDocument, refusals=_UNSETTLED)
def reject(join_request_id: UUID) -> ResponseReturnValue:
    return _settled(deciding.reject, join_request_id)


def _settled(
    settle: Callable[[Actor, list[UUID]], deciding.Results], request_id: UUID
) -> ResponseReturnValue:
    with transaction():
        result = settle(caller_in_company(), [request_id])[request_id]
        if isinstance(result, Refusal):
            raise result
    return JoinRequestDocument.of(result).as_json()
