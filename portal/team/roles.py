"""Role changes that reach the role's holders and its invitations."""

from uuid import UUID

from portal.companies.access import WHOLE_COMPANY_PERMISSIONS, Access, Actor
from portal.companies.access_checks import authorize_role_change
from portal.companies.errors import SystemRole
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.memberships import end_assignments, holders_of
from portal.companies.members.staff_records import StaffRecord, make_agents
from portal.companies.models import CompanyInfo, Role, RoleKind, RoleStatus
from portal.companies.roles.custom_permissions import gather_own_permissions
from portal.companies.roles.definitions import (
    RoleRequest,
    get_role,
    own_role,
    record_role,
    redefine_role,
    require_distinct_name,
)
from portal.companies.roles.names import read_alike
from portal.invitations.models import Invitation
from portal.invitations.revoking import revoke_all
from portal.team.access_rules import changing_access


def edit_role(actor: Actor, role_id: UUID, fields: object, *, within_their_office: bool) -> Role:
    access = authorize_role_change(actor)
    request = RoleRequest.read(fields)
    role = own_role(access, role_id)
    change_role(access.company, role, request, access, within_their_office=within_their_office)
    return role


def change_role(
    company: CompanyInfo,
    role: Role,
    request: RoleRequest,
    by: Access | None,
    *,
    within_their_office: bool,
) -> None:
    """Renames it or sets its permissions. The company is locked, and the operator has no `by`."""
    old_name, old_rights, actor_id = role.name, role.rights, by.user_id if by else None
    is_only_renamed = request.has_the_rights_of(role)
    holders = [] if is_only_renamed else holders_of(company.id, role.id)
    with changing_access(
        company, holders, by, Cause.ROLE_EDITED, within_their_office=within_their_office
    ):
        redefine_role(role, request)
        if by:
            by.require_cover(role)
        if role.name != old_name or not is_only_renamed:
            record_role(role, actor_id, Cause.ROLE_EDITED)
    gather_own_permissions(company.id, actor_id)
    if (role.rights - old_rights) & WHOLE_COMPANY_PERMISSIONS:  # they were meant for one office
        in_an_office = StaffRecord.office_id.is_not(None)
        make_agents(company, (StaffRecord.target_role_id == role.id) & in_an_office)
    if not read_alike(role.name, old_name):  # a twin from before rule 9 may keep its name
        role.twin_number = None
        require_distinct_name(company.id, role)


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


def _archive(company: CompanyInfo, role: Role, by: Access | None) -> None:
    actor_id = by.user_id if by else None
    holders = holders_of(company.id, role.id)
    with changing_access(company, holders, by, Cause.ROLE_ARCHIVED):
        role.status = RoleStatus.ARCHIVED
        record_role(role, actor_id, Cause.ROLE_ARCHIVED)
        make_agents(company, StaffRecord.target_role_id == role.id)
        end_assignments(company.id, holders, {role.id})
    gather_own_permissions(company.id, actor_id)
    revoke_all(company.id, Invitation.target_role_id == role.id, actor_id, Cause.ROLE_ARCHIVED)
