"""Putting one record, as the platform's `PUT` does. An import calls the same actions with many."""

from uuid import UUID

from portal.accounts.operators import Operator, authorize_sync
from portal.companies.locks import Lock, get_company
from portal.companies.models import CompanyStatus, owner_role_id
from portal.core.db.session import advisory_lock
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.platform.companies import CompanyRecord, put_companies
from portal.platform.members import MemberRecord, put_members
from portal.platform.results import Result, only
from portal.platform.roles import RoleRecord, put_roles
from portal.platform.users import UserRecord, put_users


def put_user(by: Operator, user_id: UUID, fields: object) -> Result:
    _begin(by, user_id)
    return only(put_users({user_id: UserRecord.read(fields)}, announce=True))


def put_company(by: Operator, company_id: UUID, fields: object) -> Result:
    _begin(by, company_id)
    wanted = CompanyRecord.read(fields)
    result = only(put_companies(by, {company_id: wanted}, announce=True))
    if result is Result.CREATED and wanted.status is not CompanyStatus.CLOSED:
        if wanted.owner_user_id is None:
            raise InvalidInput.at("ownerUserId", gettext("A new company needs an owner"))
        put_member(by, company_id, wanted.owner_user_id, {"roleIds": [owner_role_id()]})
    return result


def put_role(by: Operator, role_id: UUID, fields: object) -> Result:
    _begin(by, role_id)
    return only(put_roles({role_id: RoleRecord.read(fields)}))


def put_member(by: Operator, company_id: UUID, user_id: UUID, fields: object) -> Result:
    authorize_sync(by)
    wanted = MemberRecord.read(fields)
    company = get_company(company_id, Lock.EXCLUSIVE)
    return only(put_members(company, {user_id: wanted}, announce=True))


def require_an_id(id_: UUID) -> None:
    """Refuses the nil UUID, which is also what a malformed id in a path reads as."""
    if not id_.int:
        raise InvalidInput.at("id", gettext("Must be a UUID"))


def _begin(by: Operator, id_: UUID) -> None:
    """Takes the record's own lock: of two `PUT`s that would make it, the second changes it."""
    authorize_sync(by)
    require_an_id(id_)
    advisory_lock(f"platform record:{id_}")
