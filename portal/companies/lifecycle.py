"""Creating and suspending a company, and its owner's settings."""

from typing import NamedTuple
from uuid import UUID

from portal.accounts.users import User, find_or_create_user, lock_user
from portal.companies.access import (
    Actor,
    Lock,
    access_of,
    authorize_owner,
    get_company,
)
from portal.companies.changing import record_change, to_change
from portal.companies.events import Cause
from portal.companies.member_changes import rename_member
from portal.companies.memberships import admit
from portal.companies.models import OWNER_ROLE_ID, Company, CompanyStatus, CompanyType
from portal.companies.profile import TimeZone, change_settings
from portal.companies.profile import time_zones as time_zones  # its released home
from portal.companies.roles import define_manager_role
from portal.core import clock
from portal.core.database import db
from portal.core.documents import Name, OptionalName, Phone, Request


class ProfileRequest(Request):
    name: Name
    time_zone: TimeZone
    reminds: bool = True


class CompanyRequest(Request):
    name: Name
    owner_phone: Phone
    owner_name: OptionalName = None
    type: CompanyType = CompanyType.AGENCY


class Founded(NamedTuple):
    company: Company
    owner: User


def create_company(request: CompanyRequest, *, verified: bool = True) -> Founded:
    company = Company(
        name=request.name, type=request.type, is_verified=verified, created_at=clock.now()
    )
    db.session.add(company)
    db.session.flush()
    define_manager_role(company.id)
    owner = add_owner(company.id, request.owner_phone, request.owner_name)
    company.founder_id = owner.id
    return Founded(company, owner)


def add_owner(company_id: UUID, phone: str, name: str | None) -> User:
    """The operator's: for a new company, or one whose only owner is gone."""
    company = to_change(get_company(company_id, Lock.EXCLUSIVE))
    owner = lock_user(find_or_create_user(phone, name).id)
    if name and not owner.name:
        rename_member(owner, name)
    if not access_of(owner.id, company).is_owner:
        admit(company, owner, OWNER_ROLE_ID, invitation_id=None, actor_id=None)
    return owner


def set_company_status(company_id: UUID, status: CompanyStatus, reason: str | None = None) -> bool:
    """Active or Suspended: closing is a workflow. Says whether anything changed."""
    company = to_change(get_company(company_id, Lock.EXCLUSIVE))
    reason = None if status is CompanyStatus.ACTIVE else reason or company.status_reason
    if (company.status, company.status_reason) == (status, reason):
        return False
    company.status, company.status_reason = status, reason
    record_change(company, None, Cause.STATUS_SET, note=reason)
    return True


def edit_company(actor: Actor, fields: object) -> None:
    """All the settings at once, as their form sends them."""
    company = to_change(authorize_owner(actor, Lock.EXCLUSIVE).company)
    change_settings(company, actor.user_id, **dict(ProfileRequest.read(fields)))
