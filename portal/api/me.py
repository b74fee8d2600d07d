"""The caller's own account and invitations."""

from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.accounts.users import get_user
from portal.api.bearer import caller, caller_id
from portal.api.contract.described import Key, described
from portal.api.documents import MeDocument, MembershipDocument, OwnInvitationDocument, PageOf
from portal.api.inputs import once_if_keyed, query_fields
from portal.companies.access import Actor
from portal.companies.errors import COMPANY_REFUSALS, ROLE_REFUSALS, LastOwner, MemberNotFound
from portal.companies.queries import companies_of
from portal.core.database import transaction
from portal.core.paging import PageRequest
from portal.core.shares import take_share
from portal.invitations import answering
from portal.invitations.errors import (
    InvitationExpired,
    InvitationNotFound,
    NotPending,
    PhoneMismatch,
)
from portal.invitations.queries import waiting_for
from portal.workflows.team import leave_company

bp = Blueprint("me", __name__, url_prefix="/me")

_UNANSWERABLE = (InvitationNotFound, PhoneMismatch, NotPending, InvitationExpired)


@bp.get("")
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
            )
            for held in companies_of(user.id)
            if not caller().is_api_key or held.company.id == caller().company_id
        ]
    return MeDocument(
        user_id=user.id,
        phone_number=user.phone_number,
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
@described(
    "Accept",
    key=Key.OPTIONAL,
    gives=answering.Accepted,
    refusals=[*_UNANSWERABLE, *COMPANY_REFUSALS, *ROLE_REFUSALS],
)
def accept(invitation_id: UUID) -> ResponseReturnValue:
    """Opens the membership and grants the role."""
    _wait_for_its_company(invitation_id)
    with transaction():
        return once_if_keyed(
            invitation_id, None, lambda id_: answering.accept(caller_id(), id_), answering.Accepted
        ).as_json()


@bp.post("/agent-invitations/<id:invitation_id>/decline")
@described("Decline", key=Key.OPTIONAL, gives=answering.Resolved, refusals=_UNANSWERABLE)
def decline(invitation_id: UUID) -> ResponseReturnValue:
    _wait_for_its_company(invitation_id)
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


def _wait_for_its_company(invitation_id: UUID) -> None:
    if company_id := answering.company_of(invitation_id):
        take_share(company_id, as_a_guest=True)
