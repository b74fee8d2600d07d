"""The company's own profile."""

from typing import Self
from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.api.credentials import caller_in_company
from portal.api.inputs import json_body
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.companies.access_checks import authorize
from portal.companies.api_keys import Scope
from portal.companies.models import (
    CompanyInfo,
    CompanyStatus,
    CompanyType,
    Permission,
)
from portal.companies.profile.details import CompanyPatch, patch_company
from portal.companies.profile.logos import logo_path
from portal.core.db.session import transaction
from portal.core.documents import Document
from portal.settings import current_settings

bp = Blueprint("company", __name__, url_prefix="/companies/my")


class CompanyDocument(Document):
    company_id: UUID
    name: str
    pending_name: str | None
    type: CompanyType
    status: CompanyStatus
    verified: bool
    city: str | None
    website: str | None
    tax_number: str | None
    contact_name: str | None
    contact_phone: str | None
    welcome_text: str | None
    next_url: str | None
    time_zone: str
    candidate_retention_days: int | None
    logo_url: str | None
    version: int

    @classmethod
    def of(cls, company: CompanyInfo, **given: object) -> Self:
        path = logo_path(company)
        logo_url = path and current_settings().base_url + path
        given |= {"company_id": company.id, "verified": company.is_verified, "logo_url": logo_url}
        return cls.taken_from(company, **given)


@bp.get("")
@opened_to(*Scope, member_key=True)
@described("Read the company", gives=CompanyDocument)
def read() -> ResponseReturnValue:
    access = authorize(caller_in_company(), Permission.READ_USERS)
    return CompanyDocument.of(access.company).as_json()


@bp.patch("")
@described("Change the company", body=CompanyPatch, gives=CompanyDocument)
def change() -> ResponseReturnValue:
    """For an owner. Only the fields sent change; null or "" clears one of the profile's."""
    with transaction():
        company = patch_company(caller_in_company(), json_body())
    return CompanyDocument.of(company).as_json()
