"""The steps that every change to a company's own row takes."""

from uuid import UUID

from portal.companies.errors import CompanyChangedMeanwhile, CompanyClosed
from portal.companies.events import Cause, CompanyChanged, CompanyNews, CompanySettings
from portal.companies.models import Company, CompanyInfo
from portal.core.db.session import db
from portal.core.events.log import Change, record


def to_change(locked: CompanyInfo, version: int | None = None) -> Company:
    """The session's own row for a copy that was read under the exclusive lock."""
    if locked.is_closed:
        raise CompanyClosed
    if version not in (None, locked.version):
        raise CompanyChangedMeanwhile
    return db.session.get_one(Company, locked.id, populate_existing=True)


def settings_of(company: CompanyInfo) -> CompanySettings:
    return CompanySettings.model_validate(company, from_attributes=True)


def record_change(
    company: Company, actor_id: UUID | None, cause: Cause | None, **details: object
) -> None:
    company.version += 1
    record_about(company, actor_id, cause, **details)
    publish_company(company, actor_id)


def publish_company(company: CompanyInfo, actor_id: UUID | None) -> None:
    payload = CompanyChanged.taken_from(
        company, company_id=company.id, verified=company.is_verified
    )
    record(Change(company.id, payload, actor_id))


def record_about(
    company: CompanyInfo, actor_id: UUID | None, cause: Cause | None, **details: object
) -> None:
    facts = {"company_id": company.id, "status": company.status, **dict(settings_of(company))}
    record(Change(company.id, CompanyNews(**facts, **details), actor_id, cause))
