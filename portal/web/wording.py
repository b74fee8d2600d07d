"""The plain words for the model's codes."""

from portal.companies.events import (
    Cause,
    CompanyChanged,
    MembershipChanged,
    RoleChanged,
    UserAccessChanged,
)
from portal.companies.models import CompanyStatus, Permission
from portal.core.i18n import N_, gettext
from portal.invitations.model import Status
from portal.workflows.activity import Entry

_STATUSES = {
    Status.PENDING: N_("Invited"),
    Status.ACCEPTED: N_("Accepted"),
    Status.DECLINED: N_("Declined"),
    Status.EXPIRED: N_("Expired"),
    Status.REVOKED: N_("Revoked"),
}

_PERMISSIONS = {
    Permission.MANAGE_USERS: (
        N_("Hiring and the team"),
        N_("Invite agents, revoke invitations, see and remove members."),
    ),
    Permission.MANAGE_ROLES: (
        N_("Roles"),
        N_("Create roles and change who holds them. Works together with hiring."),
    ),
    Permission.MANAGE_INTEGRATIONS: (
        N_("Integrations"),
        N_("Manage API keys and webhooks. Works together with hiring."),
    ),
}

_TRANSITIONS = {
    Status.PENDING: N_("Invitation sent"),
    Status.ACCEPTED: N_("Invitation accepted"),
    Status.DECLINED: N_("Invitation declined"),
    Status.EXPIRED: N_("The invitation has expired"),
    Status.REVOKED: N_("Invitation revoked"),
}

_CHANGES: dict[tuple[str, str | None], str] = {
    (MembershipChanged.event_type, Cause.LEFT): N_("Left the team"),
    (MembershipChanged.event_type, Cause.REMOVED): N_("Removed from the team"),
    (UserAccessChanged.event_type, Cause.ROLES_SET): N_("Roles changed"),
    (RoleChanged.event_type, Cause.ROLE_CREATED): N_("Role created"),
    (RoleChanged.event_type, Cause.ROLE_EDITED): N_("Role changed"),
    (RoleChanged.event_type, Cause.ROLE_ARCHIVED): N_("Role archived"),
    (CompanyChanged.event_type, None): N_("Company settings changed"),
}

_WHY_REVOKED: dict[str | None, str] = {
    Cause.LEFT: N_("its sender or recipient left the team"),
    Cause.REMOVED: N_("its sender or recipient was removed from the team"),
    Cause.ROLES_SET: N_("its sender or recipient lost a role"),
    Cause.ROLE_EDITED: N_("its sender or recipient lost a permission"),
    Cause.ROLE_ARCHIVED: N_("a role was archived"),
    Cause.NUMBER_FIXED: N_("the number was corrected"),
}


def status_name(status: Status) -> str:
    return gettext(_STATUSES[status])


def permission_name(permission: str) -> str:
    return gettext(_PERMISSIONS[Permission(permission)][0])


def permission_meaning(permission: str) -> str:
    return gettext(_PERMISSIONS[Permission(permission)][1])


def what_happened(entry: Entry) -> str:
    event = entry.event
    if entry.invitation:
        return gettext(_TRANSITIONS[event.payload["status"]])
    if event.cause == Cause.STATUS_SET:
        is_active = event.payload["status"] == CompanyStatus.ACTIVE
        return (
            gettext("The suspension was lifted")
            if is_active
            else gettext("The company is suspended")
        )
    return gettext(_CHANGES[event.type, event.cause])


def why_it_happened(entry: Entry) -> str | None:
    reason = _WHY_REVOKED.get(entry.event.cause) if entry.invitation else None
    return reason and gettext(reason)
