"""The operator creates, suspends and reactivates companies."""

from typing import NamedTuple
from uuid import UUID

from portal.accounts.users import User, find_or_create_user, lock_user
from portal.companies.access import Lock, get_company
from portal.companies.memberships import admit
from portal.companies.models import OWNER_ROLE_ID, Company, CompanyStatus, CompanyType, Permission
from portal.companies.roles import RoleRequest, define_role
from portal.core import clock
from portal.core.database import db
from portal.core.documents import Name, OptionalName, Phone, Request

_MANAGER_ROLE = {"name": "Менеджер", "permissions": [Permission.MANAGE_USERS]}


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
    define_role(company.id, RoleRequest.read(_MANAGER_ROLE))
    owner = lock_user(find_or_create_user(request.owner_phone, request.owner_name).id)
    admit(company, owner, OWNER_ROLE_ID, invitation_id=None, actor_id=None)
    return Founded(company, owner)


def set_company_status(company_id: UUID, status: CompanyStatus) -> None:
    get_company(company_id, Lock.EXCLUSIVE).status = status
