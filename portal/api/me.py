"""The caller's own account and invitations."""

from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.accounts.users import get_user
from portal.api.bearer import caller_id
from portal.api.documents import InvitationDocument, MeDocument, MembershipDocument, PageOf
from portal.api.inputs import once_if_keyed, query_fields
from portal.api.invitations import documents
from portal.companies.access import Actor
from portal.companies.queries import companies_of
from portal.core.database import transaction
from portal.core.paging import PageRequest
from portal.invitations import answering
from portal.invitations.queries import waiting_for
from portal.workflows.team import leave_company

bp = Blueprint("me", __name__, url_prefix="/me")

_COMPANY_NOTES = {"invitee_name": None, "external_id": None}  # not for the invitee's eyes


@bp.get("")
def read() -> ResponseReturnValue:
    with transaction():
        user = get_user(caller_id())
        memberships = [
            MembershipDocument(company_id=held.company.id, role_ids=[r.id for r in held.roles])
            for held in companies_of(user.id)
        ]
    return MeDocument(
        user_id=user.id,
        phone_number=user.phone_number,
        name=user.name,
        type=user.type,
        memberships=memberships,
    ).as_json()


@bp.get("/agent-invitations")
def invitations() -> ResponseReturnValue:
    with transaction():
        page = waiting_for(get_user(caller_id()).phone_number, PageRequest.read(query_fields()))
        items = [document.model_copy(update=_COMPANY_NOTES) for document in documents(page.items)]
    return PageOf[InvitationDocument](items=items, next_cursor=page.next_cursor).as_json()


@bp.post("/agent-invitations/<id:invitation_id>/accept")
def accept(invitation_id: UUID) -> ResponseReturnValue:
    with transaction():
        return once_if_keyed(
            invitation_id, None, lambda id_: answering.accept(caller_id(), id_), answering.Accepted
        ).as_json()


@bp.post("/agent-invitations/<id:invitation_id>/decline")
def decline(invitation_id: UUID) -> ResponseReturnValue:
    with transaction():
        return once_if_keyed(
            invitation_id, None, lambda id_: answering.decline(caller_id(), id_), answering.Resolved
        ).as_json()


@bp.delete("/memberships/<id:company_id>")
def leave(company_id: UUID) -> ResponseReturnValue:
    with transaction():
        leave_company(Actor(caller_id(), company_id))
    return "", 204
