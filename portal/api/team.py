"""A company's members and roles."""

from datetime import datetime
from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.accounts.users import PhoneRequest
from portal.api.credentials import caller_allowed_to, caller_in_company
from portal.api.documents import MemberDocument, PageOf, RoleDocument, page_of_members
from portal.api.inputs import json_body, optional_body, query_fields, query_or_body
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.companies.access_checks import authorize
from portal.companies.api_keys import Scope
from portal.companies.errors import COMPANY_REFUSALS, ROLE_REFUSALS, LastOwner, MemberNotFound
from portal.companies.members import queries
from portal.companies.models import Permission
from portal.companies.roles import definitions
from portal.core.db.session import transaction
from portal.core.documents import Document
from portal.core.errors import RateLimited
from portal.recovery import lost_phone
from portal.team import members, pausing
from portal.team.member_edits import MemberPatch, patch_member
from portal.team.roles import archive_role, edit_role

bp = Blueprint("team", __name__, url_prefix="/companies/my")


class RecoveryDocument(Document):
    recovery_request_id: UUID
    user_id: UUID
    phone_number: str
    status: lost_phone.RecoveryStatus
    link: str
    expires_at: datetime


@bp.get("/members")
@opened_to(Scope.READ_MEMBERS, member_key=True)
@described("List members", query=queries.MemberFilter, gives=PageOf[MemberDocument])
def list_members() -> ResponseReturnValue:
    """Latest to join first. The active ones, unless `status` says otherwise."""
    return page_of_members(caller_allowed_to(Permission.READ_USERS), query_fields())


@bp.get("/members/<id:user_id>")
@opened_to(Scope.READ_MEMBERS, member_key=True)
@described("Read a member", gives=MemberDocument, refusals=[MemberNotFound])
def read_member(user_id: UUID) -> ResponseReturnValue:
    with transaction():
        member = queries.get_member(caller_in_company(), user_id)
    return MemberDocument.of(member).as_json()


@bp.patch("/members/<id:user_id>")
@opened_to(Scope.WRITE_MEMBERS)
@described("Change a member", body=MemberPatch, gives=MemberDocument, refusals=[MemberNotFound])
def change_member(user_id: UUID) -> ResponseReturnValue:
    """Only the fields sent change, and null clears one. `metadata` is replaced whole."""
    with transaction():
        member = patch_member(caller_in_company(), user_id, json_body())
    return MemberDocument.of(member).as_json()


@bp.put("/members/<id:user_id>/roles")
@opened_to(Scope.WRITE_MEMBERS)
@described(
    "Set a member's roles",
    body=members.RolesRequest,
    gives=MemberDocument,
    refusals=[MemberNotFound, LastOwner, *ROLE_REFUSALS],
)
def set_roles(user_id: UUID) -> ResponseReturnValue:
    """Nobody grants a permission that they lack. Also needs `identity.roles.manage`."""
    with transaction():
        member = members.set_roles(
            caller_in_company(), user_id, json_body(), within_their_office=False
        )
    return MemberDocument.of(member).as_json()


@bp.delete("/members/<id:user_id>")
@opened_to(Scope.WRITE_MEMBERS)
@described(
    "Remove a member",
    status=204,
    query=members.RemovalRequest,
    refusals=[MemberNotFound, LastOwner],
)
def remove_member(user_id: UUID) -> ResponseReturnValue:
    """Ends their roles and API keys, stops their webhooks, and revokes their invitations."""
    with transaction():
        members.remove_member(caller_in_company(), user_id, query_or_body())
    return "", 204


@bp.post("/members/<id:user_id>/pause")
@opened_to(Scope.WRITE_MEMBERS)
@described(
    "Pause a member",
    body=pausing.PauseRequest,
    gives=MemberDocument,
    refusals=[MemberNotFound, LastOwner],
)
def pause_member(user_id: UUID) -> ResponseReturnValue:
    """They keep their roles and office, and have no access. Their apps' sign-ins end."""
    with transaction():
        member = pausing.pause_member(caller_in_company(), user_id, optional_body())
    return MemberDocument.of(member).as_json()


@bp.post("/members/<id:user_id>/resume")
@opened_to(Scope.WRITE_MEMBERS)
@described(
    "Resume a member", body=pausing.PauseRequest, gives=MemberDocument, refusals=[MemberNotFound]
)
def resume_member(user_id: UUID) -> ResponseReturnValue:
    with transaction():
        member = pausing.resume_member(caller_in_company(), user_id, optional_body())
    return MemberDocument.of(member).as_json()


@bp.post("/members/<id:user_id>/recovery-requests")
@opened_to(Scope.WRITE_MEMBERS)
@described(
    "Report a lost phone",
    status=201,
    body=PhoneRequest,
    gives=RecoveryDocument,
    refusals=[MemberNotFound, LastOwner, *COMPANY_REFUSALS, RateLimited],
)
def report_lost_phone(user_id: UUID) -> ResponseReturnValue:
    """Pauses them. They prove the new number by `link`, also texted, and an operator approves."""
    with transaction():
        request = lost_phone.report_lost_phone(caller_in_company(), user_id, json_body())
    return RecoveryDocument.taken_from(request, recovery_request_id=request.id).as_json(), 201


@bp.get("/roles")
@opened_to(*Scope, member_key=True)
@described("List roles", gives=PageOf[RoleDocument])
def list_roles() -> ResponseReturnValue:
    """The system roles, then the company's own, all on one page."""
    with transaction():
        access = authorize(caller_in_company(), Permission.READ_USERS)
        found = definitions.roles_of_company(access.company.id)
    items = [RoleDocument.of(role, access.company) for role in found]
    return PageOf[RoleDocument](items=items, next_cursor=None).as_json()


@bp.post("/roles")
@described("Create a role", status=201, body=definitions.RoleRequest, gives=RoleDocument)
def create_role() -> ResponseReturnValue:
    """Also needs `identity.roles.manage`."""
    with transaction():
        role = definitions.create_role(caller_in_company(), json_body())
    return RoleDocument.of(role).as_json(), 201


@bp.put("/roles/<id:role_id>")
@described(
    "Change a role", body=definitions.RoleRequest, gives=RoleDocument, refusals=ROLE_REFUSALS
)
def update_role(role_id: UUID) -> ResponseReturnValue:
    """Also needs `identity.roles.manage`."""
    with transaction():
        role = edit_role(caller_in_company(), role_id, json_body(), within_their_office=False)
    return RoleDocument.of(role).as_json()


@bp.delete("/roles/<id:role_id>")
@described("Archive a role", status=204, refusals=ROLE_REFUSALS)
def delete_role(role_id: UUID) -> ResponseReturnValue:
    """Ends its assignments and revokes its invitations. Also needs `identity.roles.manage`."""
    with transaction():
        archive_role(caller_in_company(), role_id)
    return "", 204
