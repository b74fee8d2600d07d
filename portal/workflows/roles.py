"""Role changes that reach the role's holders and its invitations."""

from uuid import UUID

from portal.companies.access import Lock, get_company
from portal.companies.errors import RoleNotAssignable
from portal.companies.memberships import end_assignments, holders_of, record_access
from portal.companies.models import RoleKind, RoleStatus
from portal.companies.roles import get_role
from portal.invitations.model import Invitation
from portal.invitations.revoking import revoke_all


def archive_role_as_operator(role_id: UUID) -> None:
    role = get_role(role_id)
    if role.kind is RoleKind.SYSTEM:
        raise RoleNotAssignable
    if role.company_id is None:
        role.status = RoleStatus.ARCHIVED
        return
    company = get_company(role.company_id, Lock.EXCLUSIVE)
    role.status = RoleStatus.ARCHIVED
    holders = holders_of(company.id, role.id)
    end_assignments(company.id, holders, [role.id])
    for user_id in holders:
        record_access(company, user_id, None, cause="role_archived")
    revoke_all(company.id, Invitation.target_role_id == role.id, None, "role_archived")
