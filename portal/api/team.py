"""A company's members and roles."""

from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.api.bearer import caller_in_company
from portal.api.contract.described import described
from portal.api.documents import MemberDocument, PageOf, RoleDocument
from portal.api.inputs import json_body, query_fields, query_or_body
from portal.companies import members, roles
from portal.companies.access import authorize
from portal.companies.errors import ROLE_REFUSALS, LastOwner, MemberNotFound
from portal.companies.models import Permission
from portal.core.database import transaction
from portal.workflows import team
from portal.workflows.member_edits import MemberPatch, patch_member
from portal.workflows.roles import archive_role, edit_role

bp = Blueprint("team", __name__, url_prefix="/companies/my")


@bp.get("/members")
@described("List members", query=members.MemberFilter, gives=PageOf[MemberDocument])
def list_members() -> ResponseReturnValue:
    """Latest to join first. The active ones, unless `status` says otherwise."""
    with transaction():
        page = members.list_members(caller_in_company(), query_fields())
    items = [MemberDocument.of(member) for member in page.items]
    return PageOf[MemberDocument](items=items, next_cursor=page.next_cursor).as_json()


@bp.get("/members/<id:user_id>")
@described("Read a member", gives=MemberDocument, refusals=[MemberNotFound])
def read_member(user_id: UUID) -> ResponseReturnValue:
    with transaction():
        member = members.get_member(caller_in_company(), user_id)
    return MemberDocument.of(member).as_json()


@bp.patch("/members/<id:user_id>")
@described("Change a member", body=MemberPatch, gives=MemberDocument, refusals=[MemberNotFound])
def change_member(user_id: UUID) -> ResponseReturnValue:
    """Only the fields sent change, and null clears one. `metadata` is replaced whole."""
    with transaction():
        member = patch_member(caller_in_company(), user_id, json_body())
    return MemberDocument.of(member).as_json()


@bp.put("/members/<id:user_id>/roles")
@described(
    "Set a member's roles",
    body=team.RolesRequest,
    gives=MemberDocument,
    refusals=[MemberNotFound, LastOwner, *ROLE_REFUSALS],
)
def set_roles(user_id: UUID) -> ResponseReturnValue:
    """Nobody grants a permission that they lack. Also needs `identity.roles.manage`."""
    with transaction():
        member = team.set_roles(caller_in_company(), user_id, json_body())
    return MemberDocument.of(member).as_json()


@bp.delete("/members/<id:user_id>")
@described(
    "Remove a member", status=204, query=team.RemovalRequest, refusals=[MemberNotFound, LastOwner]
)
def remove_member(user_id: UUID) -> ResponseReturnValue:
    """Ends their roles and API keys, stops their webhooks, and revokes their invitations."""
    with transaction():
        team.remove_member(caller_in_company(), user_id, query_or_body())
    return "", 204


@bp.get("/roles")
@described("List roles", gives=PageOf[RoleDocument])
def list_roles() -> ResponseReturnValue:
    """The system roles, then the company's own, all on one page."""
    with transaction():
        access = authorize(caller_in_company(), Permission.MANAGE_USERS)
        found = roles.roles_of_company(access.company.id)
    items = [RoleDocument.of(role, access.company) for role in found]
    return PageOf[RoleDocument](items=items, next_cursor=None).as_json()


@bp.post("/roles")
@described("Create a role", status=201, body=roles.RoleRequest, gives=RoleDocument)
def create_role() -> ResponseReturnValue:
    """Also needs `identity.roles.manage`."""
    with transaction():
        role = roles.create_role(caller_in_company(), json_body())
    return RoleDocument.of(role).as_json(), 201


@bp.put("/roles/<id:role_id>")
@described("Change a role", body=roles.RoleRequest, gives=RoleDocument, refusals=ROLE_REFUSALS)
def update_role(role_id: UUID) -> ResponseReturnValue:
    """Also needs `identity.roles.manage`."""
    with transaction():
        role = edit_role(caller_in_company(), role_id, json_body())
    return RoleDocument.of(role).as_json()


@bp.delete("/roles/<id:role_id>")
@described("Archive a role", status=204, refusals=ROLE_REFUSALS)
def delete_role(role_id: UUID) -> ResponseReturnValue:
    """Ends its assignments and revokes its invitations. Also needs `identity.roles.manage`."""
    with transaction():
        archive_role(caller_in_company(), role_id)
    return "", 204
