"""The caller's own account and invitations."""

from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.accounts.users import AccountMismatch, get_user
from portal.api.credentials import caller, caller_id, claimed_id, confirm_token
from portal.api.documents import (
    MeDocument,
    MembershipDocument,
    OwnInvitationDocument,
    PageOf,
    TokenDocument,
    json_answer,
)
from portal.api.inputs import idempotency_key, once_if_keyed, own_reply, query_fields
from portal.api.openapi.described import Key, described
from portal.api.opened_to import opened_to
from portal.companies.access import Actor
from portal.companies.access_checks import companies_of
from portal.companies.errors import COMPANY_REFUSALS, ROLE_REFUSALS, LastOwner, MemberNotFound
from portal.core.db.paging import PageRequest
from portal.core.db.session import transaction
from portal.core.phones import published_phone
from portal.core.request_limit import take_request_slot
from portal.invitations import answering
from portal.invitations.errors import (
    InvitationExpired,
    InvitationNotFound,
    NotPending,
    PhoneMismatch,
)
from portal.invitations.reading.queries import waiting_for
from portal.paperwork.agreeing import ReplyRequest
from portal.paperwork.errors import DocumentsRequired
from portal.recovery import releasing
from portal.recovery.releasing import NeedsAFreshCode
from portal.team.members import leave_company

bp = Blueprint("me", __name__, url_prefix="/me")

_UNANSWERABLE = (InvitationNotFound, PhoneMismatch, NotPending, InvitationExpired)


@bp.get("")
@opened_to(member_key=True)
@described("Read my account", gives=MeDocument)
def read() -> ResponseReturnValue:
    """An API key sees its own company's membership alone."""
    with transaction():
        user = get_user(caller_id())
        memberships = [
            MembershipDocument(
                company_id=held.company.id,
                role_ids=[r.id for r in held.roles],
                permissions=sorted(held.permissions),
                paused=held.is_paused,
            )
            for held in companies_of(user.id)
            if not caller().is_api_key or held.company.id == caller().company_id
        ]
    return MeDocument(
        user_id=user.id,
        phone_number=published_phone(user.phone_number),
        name=user.name,
        type=user.type,
        memberships=memberships,
    ).as_json()


@bp.get("/agent-invitations")
@described("List my invitations", query=PageRequest, gives=PageOf[OwnInvitationDocument])
def invitations() -> ResponseReturnValue:
    """The live ones to my phone. `inviteeName` and `externalId` are null here."""
    with transaction():
        page = waiting_for(get_user(caller_id()).phone_number, PageRequest.read(query_fields()))
        items = OwnInvitationDocument.of_each(page.items)
    return PageOf[OwnInvitationDocument](items=items, next_cursor=page.next_cursor).as_json()


@bp.post("/agent-invitations/<id:invitation_id>/accept")
@opened_to(as_a_guest=True, confirms_the_token=True)
@described(
    "Accept",
    key=Key.OPTIONAL,
    body=ReplyRequest,
    gives=answering.Accepted,
    refusals=[
        *_UNANSWERABLE,
        DocumentsRequired,
        AccountMismatch,
        *COMPANY_REFUSALS,
        *ROLE_REFUSALS,
    ],
)
def accept(invitation_id: UUID) -> ResponseReturnValue:
    """Opens the membership and grants the role."""
    read = answering.read_unlocked(claimed_id(), invitation_id)
    confirm_token(read.user.row if read else None)
    if read:
        take_request_slot(read.company.id, caller_id=None)
        if idempotency_key() is None and (accepted := answering.accept_at_once(read, own_reply())):
            return json_answer(accepted)
    with transaction():
        return once_if_keyed(
            invitation_id,
            None,
            lambda id_: answering.accept(caller_id(), id_, own_reply()),
            answering.Accepted,
        ).as_json()


@bp.post("/agent-invitations/<id:invitation_id>/decline")
@opened_to(as_a_guest=True)
@described("Decline", key=Key.OPTIONAL, gives=answering.Resolved, refusals=_UNANSWERABLE)
def decline(invitation_id: UUID) -> ResponseReturnValue:
    if company_id := answering.company_of(invitation_id):
        take_request_slot(company_id, caller_id=None)
    with transaction():
        return once_if_keyed(
            invitation_id, None, lambda id_: answering.decline(caller_id(), id_), answering.Resolved
        ).as_json()


@bp.delete("/memberships/<id:company_id>")
@described("Leave a company", status=204, refusals=[MemberNotFound, LastOwner])
def leave(company_id: UUID) -> ResponseReturnValue:
    with transaction():
        leave_company(Actor(caller_id(), company_id))
    return "", 204


@bp.post("/release-phone")
@described("Take my number to a new account", gives=TokenDocument, refusals=[NeedsAFreshCode])
def release_phone() -> ResponseReturnValue:
    """For a number that has changed hands. The old account is signed out, and paused everywhere."""
    with transaction():
        user = releasing.release_phone(caller_id(), caller().proven, browser=None)
    return TokenDocument.issued_to(user, caller().proven, None).as_json()
