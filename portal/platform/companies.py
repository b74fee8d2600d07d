"""A platform's companies."""

from collections.abc import Mapping
from uuid import UUID

from sqlalchemy import select

from portal.accounts.operators import Operator
from portal.companies.access import Lock, get_company
from portal.companies.changing import publish_company, record_change, settings_of, to_change
from portal.companies.lifecycle import store_company
from portal.companies.models import Company, CompanyInfo, CompanyStatus, CompanyType
from portal.companies.profile.details import CompanyFields, change_profile
from portal.console.companies import set_status
from portal.core.db.session import db, is_one_of
from portal.core.documents import Name
from portal.platform.members import require_users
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
    new = (id_ for id_ in records if id_ not in outcomes)
    return outcomes | {id_: attempt(_create, id_, records[id_], announce) for id_ in new}


def _stored(records: Mapping[UUID, CompanyRecord]) -> list[Company]:
    query = select(Company).where(is_one_of(Company.id, records)).order_by(Company.id)
    return list(db.session.scalars(query))


def _create(company_id: UUID, wanted: CompanyRecord, announce: bool) -> Result:
    if wanted.owner_user_id:
        require_users([wanted.owner_user_id], "ownerUserId")
    defaults: dict[str, object] = {"type": CompanyType.AGENCY}
    company = Company(id=company_id, founder_id=wanted.owner_user_id, **defaults | wanted.columns)
    store_company(company)
    if announce:
        publish_company(company, None)
    return Result.CREATED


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
