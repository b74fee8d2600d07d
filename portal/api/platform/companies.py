"""Companies, for an operator's own programs."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from flask import Blueprint, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.operators import authorize_operator
from portal.api.company import CompanyDocument
from portal.api.credentials import caller_as_operator
from portal.api.documents import PageOf
from portal.api.inputs import idempotency_key, json_body, query_fields
from portal.api.openapi.described import Key, described
from portal.api.opened_to import opened_to
from portal.companies.directory import CompanyFilter, list_companies
from portal.companies.errors import CompanyNotFound, CompanySuspended
from portal.companies.locks import get_company
from portal.companies.models import CompanyInfo
from portal.console import companies
from portal.console.sms_usage import usage_by_month
from portal.core.db.session import transaction

bp = Blueprint("platform", __name__, url_prefix="/platform/companies")


class PlatformCompanyDocument(CompanyDocument):
    status_reason: str | None
    invites_per_day: int
    sms_parts: int
    created_at: datetime


@bp.post("")
@opened_to(operator_key=True)
@described(
    "Create a company",
    status=201,
    body=companies.NewCompany,
    key=Key.OPTIONAL,
    gives=companies.Created,
    gives_location=True,
)
def create() -> ResponseReturnValue:
    """With its first owner, whose account is reused if the phone has one."""
    with transaction():
        created = companies.create_company(caller_as_operator(), json_body(), idempotency_key())
    return created.as_json(), 201, {"Location": url_for(".read", company_id=created.company_id)}


@bp.get("")
@opened_to(operator_key=True)
@described("List companies", query=CompanyFilter, gives=PageOf[PlatformCompanyDocument])
def index() -> ResponseReturnValue:
    """Newest first."""
    with transaction():
        page = list_companies(caller_as_operator(), query_fields())
        items = company_documents(page.items)
    return PageOf[PlatformCompanyDocument](items=items, next_cursor=page.next_cursor).as_json()


@bp.get("/<id:company_id>")
@opened_to(operator_key=True)
@described("Read any company", gives=PlatformCompanyDocument, refusals=[CompanyNotFound])
def read(company_id: UUID) -> ResponseReturnValue:
    with transaction():
        authorize_operator(caller_as_operator())
        return company_documents([get_company(company_id)])[0].as_json()


@bp.patch("/<id:company_id>")
@opened_to(operator_key=True)
@described(
    "Verify, limit or suspend",
    body=companies.Ruling,
    gives=PlatformCompanyDocument,
    refusals=[CompanyNotFound, CompanySuspended],
)
def change(company_id: UUID) -> ResponseReturnValue:
    """Only the fields sent change. `verified: true` also approves a pending name.

    `Suspended` and `Closed` need a `reason`. A closed company takes no further change.
    """
    with transaction():
        company = companies.rule_on(caller_as_operator(), company_id, json_body())
        return company_documents([company])[0].as_json()


def company_documents(found: Sequence[CompanyInfo]) -> list[PlatformCompanyDocument]:
    usage = usage_by_month([company.id for company in found], months=1)
    return [PlatformCompanyDocument.of(each, sms_parts=usage[each.id][0].parts) for each in found]
