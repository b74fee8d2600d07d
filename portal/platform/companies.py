"""A platform's companies."""

from collections.abc import Mapping
from uuid import UUID

from sqlalchemy import select

from portal.accounts.operators import Operator
from portal.accounts.users import UserNotFound
from portal.companies.changing import publish_company, record_change, settings_of, to_change
from portal.companies.lifecycle import store_companies
from portal.companies.locks import Lock, get_company
from portal.companies.models import Company, CompanyInfo, CompanyStatus, CompanyType
from portal.companies.profile.details import CompanyFields, change_profile
from portal.console.companies import set_status
from portal.core.db.session import db, is_one_of
from portal.core.documents import Name
from portal.core.errors import InvalidInput
from portal.platform.members import unknown_users
from portal.platform.results import PutOutcome, Result, attempt


class CompanyRecord(CompanyFields):
    name: Name
    owner_user_id: UUID | None = None
    type: CompanyType | None = None
    status: CompanyStatus | None = None

    @property
    def columns(self) -> dict[str, object]:
        """What it sets on the company's row."""
        return {name: value for name, value in self.given.items() if name != "owner_user_id"}

    def is_stored_as(self, company: CompanyInfo) -> bool:
        return all(getattr(company, name) == value for name, value in self.columns.items())


def unchanged_companies(records: Mapping[UUID, CompanyRecord]) -> set[UUID]:
    return {company.id for company in _stored(records) if records[company.id].is_stored_as(company)}


def put_companies(
    by: Operator, records: Mapping[UUID, CompanyRecord], *, announce: bool
) -> dict[UUID, PutOutcome]:
    """Changes those that differ and makes the rest, which the caller must then give an owner."""
    outcomes: dict[UUID, PutOutcome] = {}
    for company in _stored(records):
        wanted = records[company.id]
        is_the_same = wanted.is_stored_as(company)
        outcomes[company.id] = (
            Result.UNCHANGED if is_the_same else attempt(_change, by, company.id, wanted)
        )
    new = {id_: wanted for id_, wanted in records.items() if id_ not in outcomes}
    return outcomes | _create(new, announce) if new else outcomes


def _stored(records: Mapping[UUID, CompanyRecord]) -> list[Company]:
    query = select(Company).where(is_one_of(Company.id, records)).order_by(Company.id)
    return list(db.session.scalars(query))


def _create(records: Mapping[UUID, CompanyRecord], announce: bool) -> dict[UUID, PutOutcome]:
    unknown = unknown_users([each.owner_user_id for each in records.values() if each.owner_user_id])
    defaults: dict[str, object] = {"type": CompanyType.AGENCY}
    made = {
        id_: Company(id=id_, founder_id=wanted.owner_user_id, **defaults | wanted.columns)
        for id_, wanted in records.items()
        if wanted.owner_user_id not in unknown
    }
    store_companies(*made.values())
    for company in made.values() if announce else ():
        publish_company(company, None)
    no_owner = InvalidInput.at("ownerUserId", UserNotFound().title)
    return {id_: Result.CREATED if id_ in made else no_owner for id_ in records}


def _change(by: Operator, company_id: UUID, wanted: CompanyRecord) -> Result:
    """Changes a stored company. The platform's word is the operator's: a name needs no approval."""
    company = to_change(get_company(company_id, Lock.EXCLUSIVE))
    was, old_type = settings_of(company), company.type
    if wanted.name != company.name:
        company.name, company.pending_name = wanted.name, None
    company.time_zone, company.type = wanted.time_zone or was.time_zone, wanted.type or old_type
    if (settings_of(company), company.type) != (was, old_type):
        record_change(company, None, None, was=was)
    change_profile(company, None, wanted)
    if wanted.status and wanted.status is not company.status:
        set_status(by, company_id, wanted.status, reason=None)
    return Result.UPDATED
