"""The operator creates and suspends a company; its owner names it and sets its time zone."""

from functools import cache
from importlib.resources import files
from typing import Annotated, NamedTuple
from uuid import UUID

from pydantic import AfterValidator

from portal.accounts.users import User, find_or_create_user, lock_user
from portal.companies.access import (
    Actor,
    Lock,
    access_of,
    authorize_owner,
    get_company,
    note_access_change,
)
from portal.companies.events import Cause, CompanyChanged, CompanySettings
from portal.companies.memberships import admit
from portal.companies.models import OWNER_ROLE_ID, Company, CompanyStatus, CompanyType
from portal.companies.roles import define_manager_role
from portal.core import clock
from portal.core.database import db
from portal.core.documents import Name, OptionalName, Phone, Request
from portal.core.events import Change, record
from portal.core.i18n import gettext


@cache
def time_zones() -> list[str]:
    """IANA's table of zones, without the old names that it keeps for compatibility."""
    table = (files("tzdata.zoneinfo") / "zone.tab").read_text("utf-8").splitlines()
    return [line.split("\t")[2] for line in table if not line.startswith("#")]


def _known_zone(name: str) -> str:
    if name not in time_zones():
        raise ValueError(gettext("Choose a time zone from the list"))
    return name


class ProfileRequest(Request):
    name: Name
    time_zone: Annotated[str, AfterValidator(_known_zone)]
    reminds: bool = True


class CompanyRequest(Request):
    name: Name
    owner_phone: Phone
    owner_name: OptionalName = None
    type: CompanyType = CompanyType.AGENCY


class Founded(NamedTuple):
    company: Company
    owner: User


def create_company(request: CompanyRequest) -> Founded:
    company = Company(name=request.name, type=request.type, created_at=clock.now())
    db.session.add(company)
    db.session.flush()
    define_manager_role(company.id)
    owner = add_owner(company.id, request.owner_phone, request.owner_name)
    company.founder_id = owner.id
    return Founded(company, owner)


def add_owner(company_id: UUID, phone: str, name: str | None) -> User:
    """The operator's: for a new company, or one whose only owner is gone."""
    company = get_company(company_id, Lock.EXCLUSIVE)
    owner = lock_user(find_or_create_user(phone, name).id)
    if name and not owner.name:
        owner.rename(name)
    if not access_of(owner.id, company).is_owner:
        admit(company, owner, OWNER_ROLE_ID, invitation_id=None, actor_id=None)
    return owner


def set_company_status(company_id: UUID, status: CompanyStatus) -> None:
    company = _to_change(get_company(company_id, Lock.EXCLUSIVE))
    if company.status is not status:
        company.status = status
        _record(company, None, Cause.STATUS_SET)


def edit_company(actor: Actor, fields: object) -> None:
    company = _to_change(authorize_owner(actor, Lock.EXCLUSIVE).company)
    request, was = ProfileRequest.read(fields), _settings_of(company)
    company.name, company.time_zone = request.name, request.time_zone
    company.reminds = request.reminds
    if _settings_of(company) != was:
        _record(company, actor.user_id, was=was)


def _to_change(locked: Company) -> Company:
    return db.session.get_one(Company, locked.id, populate_existing=True)


def _settings_of(company: Company) -> CompanySettings:
    return CompanySettings.model_validate(company, from_attributes=True)


def _record(
    company: Company,
    actor_id: UUID | None,
    cause: Cause | None = None,
    was: CompanySettings | None = None,
) -> None:
    note_access_change(company.id)
    now = dict(_settings_of(company))
    payload = CompanyChanged(company_id=company.id, status=company.status, was=was, **now)
    record(Change(company.id, payload, actor_id, cause))
