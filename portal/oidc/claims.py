"""What an app is told about a person."""

from typing import Any
from uuid import UUID

from portal.accounts.users import User
from portal.companies.access_checks import access_of
from portal.companies.locks import get_company
from portal.companies.members.memberships import find_membership
from portal.companies.members.name_parts import split_name
from portal.companies.models import Membership, RoleInfo
from portal.core.phones import is_a_number
from portal.oidc.models import App, EmailClaim

CLAIMS = (
    *("sub", "name", "given_name", "family_name", "preferred_username"),
    *("email", "email_verified", "phone_number", "phone_number_verified"),
    *("org_id", "org_name", "roles", "groups", "permissions", "office_id", "external_id"),
)


def claims_of(user: User, app: App, scopes: list[str]) -> dict[str, Any]:
    """The person's claims as of now, in the app's company alone. Empty ones are left out."""
    claims: dict[str, Any] = {"sub": str(user.id)}
    membership = find_membership(app.company_id, user.id)
    if "profile" in scopes:
        parts = split_name(user.name)
        claims |= {"name": user.name, "given_name": parts.given, "family_name": parts.family}
        claims["preferred_username"] = str(user.id)  # apps key accounts by it, so nobody sets it
    if "email" in scopes:
        own = own_email_for(app, membership)
        claims |= {"email": own or _fixed_email(user.id), "email_verified": True}
    if "phone" in scopes and is_a_number(user.phone_number):
        claims |= {"phone_number": user.phone_number, "phone_number_verified": True}
    if membership:
        held = access_of(user.id, get_company(app.company_id))
        claims |= {
            "org_id": str(held.company.id),
            "org_name": held.company.name,
            "roles": [role.code for role in held.roles],
            "groups": [_group(role) for role in held.roles],
            "permissions": sorted(held.permissions),
            "office_id": membership.office_id and str(membership.office_id),
            "external_id": membership.external_id,
        }
    return {name: value for name, value in claims.items() if value is not None}


def own_email_for(app: App, membership: Membership | None) -> str | None:
    """The member's real address, if this app gets it."""
    is_wanted = app.email_claim is EmailClaim.MEMBER
    return membership.trusted_email if membership and is_wanted else None


def _fixed_email(user_id: UUID) -> str:
    """An address under `.invalid`, which nobody can own: no password reset ever arrives there."""
    return f"{user_id}@agent-portal.invalid"


def _group(role: RoleInfo) -> str:
    """The role's stored name: a mapping must not depend on anyone's language."""
    return f"{role.name} ({role.twin_number})" if role.twin_number else role.name
