"""What follows from any change to people's access, whichever action made it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from uuid import UUID

from sqlalchemy import ColumnElement

from portal.accounts.users import lock_user
from portal.companies.access import Access, Actor, access_of_each
from portal.companies.api_keys import revoke_keys_of
from portal.companies.errors import LastOwner
from portal.companies.events import Cause
from portal.companies.memberships import holders_of, record_access
from portal.companies.models import OWNER_ROLE_ID, Company, Permission
from portal.companies.roles import roles_of_company
from portal.core.errors import Forbidden
from portal.integrations.webhooks.endpoints import stop_endpoints_of
from portal.invitations.model import Invitation
from portal.invitations.revoking import revoke_all


@contextmanager
def changing_access(
    company: Company, user_ids: Collection[UUID], by: Access | None, cause: Cause
) -> Iterator[None]:
    """Wraps a change to these people's roles. The company is locked; the operator has no `by`.

    Afterwards it refuses the change if it went too far, publishes each person's new access, stops
    the keys and webhooks they may no longer have, and revokes invitations that would undo a loss.
    """
    phones = {user_id: lock_user(user_id).phone_number for user_id in sorted(user_ids)}
    before = access_of_each(user_ids, company)
    yield
    actor_id = by.user_id if by else None
    for user_id, new in access_of_each(user_ids, company).items():
        old = before[user_id]
        if (old.role_ids, old.permissions) == (new.role_ids, new.permissions):
            continue
        lost = old.permissions - new.permissions
        if by and (lost or old.is_owner > new.is_owner) and not by.outranks(old):
            raise Forbidden
        if old.is_owner and not holders_of(company.id, OWNER_ROLE_ID):
            raise LastOwner
        record_access(new, actor_id, cause)
        if Permission.MANAGE_USERS in lost:  # every call with them would be refused
            revoke_keys_of(Actor(user_id, company.id), actor_id)
        if old.has_integrations and not new.has_integrations:
            stop_endpoints_of(Actor(user_id, company.id), actor_id)

        to_them = Invitation.phone_number == phones[user_id]
        way_back = to_them & Invitation.target_role_id.in_(old.role_ids - new.role_ids)
        if lost:
            theirs = to_them | (Invitation.invited_by_user_id == user_id)
            way_back |= theirs & granting_any(company.id, lost)
        revoke_all(company.id, way_back, actor_id, cause)


def granting_any(company_id: UUID, permissions: frozenset[str]) -> ColumnElement[bool]:
    roles = roles_of_company(company_id)
    granting = [role.id for role in roles if permissions.intersection(role.permissions)]
    return Invitation.target_role_id.in_(granting)
