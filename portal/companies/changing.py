"""The steps that every change to a company's own row takes."""

from uuid import UUID

from portal.companies.access import note_access_change
from portal.companies.errors import CompanyChangedMeanwhile, CompanyClosed
from portal.companies.events import Cause, CompanyChanged, CompanySettings
from portal.companies.models import Company
from portal.core.database import db
from portal.core.events import Change, record


def to_change(locked: Company, version: int | None = None) -> Company:
    """The session's own row for a copy that was read under the exclusive lock."""
    if locked.is_closed:
        raise CompanyClosed
    if version not in (None, locked.version):
        raise CompanyChangedMeanwhile
    return db.session.get_one(Company, locked.id, populate_existing=True)


def settings_of(company: Company) -> CompanySettings:
    return CompanySettings.model_validate(company, from_attributes=True)


def record_change(
    company: Company, actor_id: UUID | None, cause: Cause | None, **details: object
) -> None:
    company.version += 1
    note_access_change(company.id)
    record_about(company, actor_id, cause, **details)


def record_about(
    company: Company, actor_id: UUID | None, cause: Cause | None, **details: object
) -> None:
    facts = {"company_id": company.id, "status": company.status, **dict(settings_of(company))}
    record(Change(company.id, CompanyChanged(**facts, **details), actor_id, cause))
