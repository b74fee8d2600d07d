"""Creating and suspending a company, and its owner's settings."""

from typing import NamedTuple
from uuid import UUID

from portal.accounts.users import User, find_or_create_user, lock_user
from portal.companies.access import Actor
from portal.companies.access_checks import access_of, authorize_owner
from portal.companies.changing import publish_company, record_change, to_change
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.admitting import admit
from portal.companies.members.events import rename_member
from portal.companies.models import (
    Company,
    CompanyInfo,
    CompanyStatus,
    CompanyType,
    owner_role_id,
)
from portal.companies.profile.details import TimeZone, change_settings
from portal.companies.roles.definitions import define_manager_role
from portal.core import clock
from portal.core.db.session import db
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
    company: CompanyInfo
    owner: User


def create_company(request: CompanyRequest, *, verified: bool = True) -> Founded:
    company = Company(name=request.name, type=request.type, is_verified=verified)
    store_companies(company)
    publish_company(company, None)
    owner = add_owner(company.id, request.owner_phone, request.owner_name, field="ownerPhone")
    company.founder_id = owner.id
    return Founded(company, owner)


def store_companies(*new: Company) -> None:
    """Stores each with the role that every company starts with. They still need owners."""
    for company in new:
        company.created_at = clock.now()
    db.session.add_all(new)
    db.session.flush()
    for company in new:
        define_manager_role(company.id)


def add_owner(
    company_id: UUID, phone: str, name: str | None, *, field: str = "phoneNumber"
) -> User:
    """Makes an owner for the operator: of a new company, or one whose only owner is gone."""
    company = to_change(get_company(company_id, Lock.EXCLUSIVE))
    owner = lock_user(find_or_create_user(phone, name, field=field).id)
    if name and not owner.name:
        rename_member(owner, name)
    if not access_of(owner.id, company).kept.is_owner:
        admit(company, owner, owner_role_id(), invitation_id=None, actor_id=None)
    return owner


def set_company_status(company_id: UUID, status: CompanyStatus, reason: str | None) -> bool:
    """Suspends or activates, and says whether anything changed. Closing is done elsewhere."""
    company = to_change(get_company(company_id, Lock.EXCLUSIVE))
    reason = None if status is CompanyStatus.ACTIVE else reason or company.status_reason
    if (company.status, company.status_reason) == (status, reason):
        return False
    company.status, company.status_reason = status, reason
    record_change(company, None, Cause.STATUS_SET, note=reason)
    return True


def edit_company(actor: Actor, fields: object) -> None:
    """Saves all the settings at once, as their form sends them."""
    company = to_change(authorize_owner(actor, Lock.EXCLUSIVE).company)
    change_settings(company, actor.user_id, **dict(ProfileRequest.read(fields)))
