"""Permissions that a company defines for its own tools, such as `listings.publish`."""

import re
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field
from sqlalchemy import func, select, update

from portal.accounts.users import lock_phones_of
from portal.companies.access_checks import access_of_each
from portal.companies.events import Cause
from portal.companies.locks import get_company
from portal.companies.members.events import record_access_of_each
from portal.companies.members.memberships import holders_of
from portal.companies.models import (
    Company,
    Permission,
    Role,
    RoleStatus,
    is_own_permission,
    owner_role_id,
)
from portal.core.db.session import db
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext

MAX_OWN_PERMISSIONS = 100

_DOTTED = re.compile(r"[a-z][a-z0-9_-]*(\.[a-z0-9_-]+)+")


def _read_permission(written: str) -> str:
    if written in list(Permission):
        return Permission(written)
    if not is_own_permission(written):
        raise ValueError(gettext("Names under identity. and platform. belong to the portal"))
    if not _DOTTED.fullmatch(written):
        raise ValueError(gettext("Use lower-case Latin letters and dots, as in listings.publish"))
    return written


AnyPermission = Annotated[str, Field(max_length=100), AfterValidator(_read_permission)]


def gather_own_permissions(company_id: UUID, actor_id: UUID | None) -> None:
    """Updates the company's list of its own permissions, all of which its owners hold.

    Call it after any change to its roles, with the company locked.
    """
    in_roles = select(func.unnest(Role.permissions)).where(
        Role.company_id == company_id, Role.status == RoleStatus.ACTIVE
    )
    own = sorted(filter(is_own_permission, db.session.scalars(in_roles.distinct())))
    if len(own) > MAX_OWN_PERMISSIONS:
        limit = MAX_OWN_PERMISSIONS
        too_many = gettext("A company can have %(limit)d permissions of its own", limit=limit)
        raise InvalidInput.at("permissions", too_many)
    company = get_company(company_id)
    if own == company.own_permissions:
        return
    db.session.execute(update(Company).where(Company.id == company_id).values(own_permissions=own))
    owners = lock_phones_of(holders_of(company_id, owner_role_id()))
    record_access_of_each([*access_of_each(owners, company).values()], actor_id, Cause.ROLE_EDITED)
