"""Role changes that reach the role's holders and its invitations."""

from uuid import UUID

from portal.companies.access import Access, Actor, Lock, authorize_role_change, get_company
from portal.companies.errors import SystemRole
from portal.companies.events import Cause
from portal.companies.memberships import end_assignments, holders_of
from portal.companies.models import Company, Role, RoleKind, RoleStatus
from portal.companies.own_permissions import gather_own_permissions
from portal.companies.role_names import read_alike
from portal.companies.roles import (
    RoleRequest,
    get_role,
    own_role,
    record_role,
    redefine_role,
    require_distinct_name,
)
from portal.invitations.model import Invitation
from portal.invitations.revoking import revoke_all
from portal.workflows.access_changes import changing_access


def edit_role(actor: Actor, role_id: UUID, fields: object) -> Role:
    access = authorize_role_change(actor)
    request = RoleRequest.read(fields)
    role = own_role(access, role_id)
    old_name, old_permissions = role.name, role.permissions
    is_only_renamed = request.sorted_permissions == old_permissions
    holders = [] if is_only_renamed else holders_of(access.company.id, role.id)
    with changing_access(access.company, holders, access, Cause.ROLE_EDITED):
        redefine_role(role, request)
        access.require_cover(role)
        if (role.name, role.permissions) != (old_name, old_permissions):
            record_role(role, actor.user_id, Cause.ROLE_EDITED)
    gather_own_permissions(actor.company_id, actor.user_id)
    if not read_alike(role.name, old_name):  # a twin from before rule 9 may keep its name
        role.twin_number = None
        require_distinct_name(actor.company_id, role)
    return role


def archive_role(actor: Actor, role_id: UUID) -> None:
    access = authorize_role_change(actor)
    _archive(access.company, own_role(access, role_id), access)


def archive_role_as_operator(role_id: UUID) -> None:
    role = get_role(role_id)
    if role.kind is RoleKind.SYSTEM:
        raise SystemRole
    if role.company_id:
        _archive(get_company(role.company_id, Lock.EXCLUSIVE), get_role(role_id), None)
    else:
        role.status = RoleStatus.ARCHIVED  # a platform role has no holders and no invitations


def _archive(company: Company, role: Role, by: Access | None) -> None:
    actor_id = by.user_id if by else None
    holders = holders_of(company.id, role.id)
    with changing_access(company, holders, by, Cause.ROLE_ARCHIVED):
        role.status = RoleStatus.ARCHIVED
        record_role(role, actor_id, Cause.ROLE_ARCHIVED)
        end_assignments(company.id, holders, {role.id})
    gather_own_permissions(company.id, actor_id)
    revoke_all(company.id, Invitation.target_role_id == role.id, actor_id, Cause.ROLE_ARCHIVED)
