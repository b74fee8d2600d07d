"""Finding, creating and deciding about companies."""

from collections.abc import Callable
from uuid import UUID, uuid4

from flask import Response, flash, redirect, render_template, request, stream_with_context, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access import get_company
from portal.companies.directory import CompanyFilter, list_companies, owners_of
from portal.companies.errors import CompanyClosed
from portal.core.database import transaction
from portal.core.errors import ConcurrencyConflict, InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.core.idempotency import KeyReused
from portal.invitations.quota import quota_of
from portal.notifications.complaints import open_complaints
from portal.notifications.usage import usage_by_month
from portal.rosters.writing import as_csv
from portal.web.forms import errors_by_field, form_fields, form_number, query_fields
from portal.web.operator.guard import current_operator, operator_blueprint
from portal.workflows.operating import companies
from portal.workflows.operating.sms import MONTHS, usage_of_each

bp = operator_blueprint("companies", "/companies")

_UNVERIFIED_TAB = "Unverified"


@bp.get("")
def index() -> ResponseReturnValue:
    filters = query_fields("status", "q", "cursor")
    tab = {"status": None, "verified": False} if filters["status"] == _UNVERIFIED_TAB else {}
    with transaction():
        page = list_companies(current_operator(), {**filters, **tab})
        usage = usage_by_month([company.id for company in page.items], months=1)
    return render_template("operator/companies.html", page=page, filters=filters, usage=usage)


@bp.get("/sms.csv")
def usage_csv() -> Response:
    search = CompanyFilter.read(query_fields("q")).q  # once the file has begun, it is too late
    header = [gettext("Company"), "id", gettext("Month"), "SMS", gettext("SMS parts")]
    rows = (
        [company.name, str(company.id), f"{used.month:%Y-%m}", str(used.messages), str(used.parts)]
        for company, used in usage_of_each(current_operator(), search)
    )
    return Response(
        stream_with_context(as_csv(header, rows)),
        mimetype="text/csv",
        headers={"Content-Disposition": "attachment; filename=sms-parts.csv"},
    )


@bp.get("/new")
def new(refusal: Refusal | None = None) -> ResponseReturnValue:
    errors = errors_by_field(refusal)
    page = render_template("operator/new_company.html", key=uuid4(), refusal=refusal, errors=errors)
    return page, refusal.status if refusal else 200


@bp.post("/new")
def create() -> ResponseReturnValue:
    fields = form_fields("name", "ownerPhone", "ownerName") | {"type": request.form.get("type")}
    try:
        with transaction():
            created = companies.create_company(current_operator(), fields, request.form.get("key"))
    except (InvalidInput, KeyReused) as refusal:
        return new(refusal)
    flash(gettext("The company is ready. Tell its owner to sign in with their number."), "success")
    return redirect(url_for(".show", company_id=created.company_id), 303)


@bp.get("/<id:company_id>")
def show(company_id: UUID, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        company = get_company(company_id)
        facts = {
            "owners": owners_of(company_id),
            "complaints": open_complaints(company_id),
            "usage": usage_by_month([company_id], MONTHS)[company_id],
            "invited_today": quota_of(company).used(),
        }
    errors = errors_by_field(refusal)
    page = render_template(
        "operator/company.html", company=company, refusal=refusal, errors=errors, **facts
    )
    return page, refusal.status if refusal else 200


@bp.post("/<id:company_id>/verification")
def verify(company_id: UUID) -> ResponseReturnValue:
    return _rule(company_id, verified=request.form.get("verified") == "true")


@bp.post("/<id:company_id>/refuse")
def refuse(company_id: UUID) -> ResponseReturnValue:
    fields = {"reason": request.form.get("why", ""), "version": form_number("version")}
    return _act(
        company_id, lambda: companies.refuse_request(current_operator(), company_id, fields)
    )


@bp.post("/<id:company_id>/quota")
def set_quota(company_id: UUID) -> ResponseReturnValue:
    return _rule(company_id, invitesPerDay=form_number("invitesPerDay"))


@bp.post("/<id:company_id>/suspend")
def suspend(company_id: UUID) -> ResponseReturnValue:
    return _rule(company_id, status="Suspended", **form_fields("reason"))


@bp.post("/<id:company_id>/activate")
def activate(company_id: UUID) -> ResponseReturnValue:
    return _rule(company_id, status="Active")


@bp.post("/<id:company_id>/owners")
def add_owner(company_id: UUID) -> ResponseReturnValue:
    fields = form_fields("phoneNumber", "name")
    return _act(company_id, lambda: companies.add_owner(current_operator(), company_id, fields))


@bp.post("/<id:company_id>/reports")
def review_reports(company_id: UUID) -> ResponseReturnValue:
    shown = request.form.get("listed", type=int)
    return _act(
        company_id, lambda: companies.review_complaints(current_operator(), company_id, shown)
    )


def _rule(company_id: UUID, **fields: object) -> ResponseReturnValue:
    ruling = fields | {"version": form_number("version")}

    def rule() -> None:
        shown = request.form.get("listed", type=int)
        companies.complaints_as_shown(current_operator(), company_id, shown)
        companies.rule_on(current_operator(), company_id, ruling)

    return _act(company_id, rule)


def _act(company_id: UUID, action: Callable[[], object]) -> ResponseReturnValue:
    try:
        with transaction():
            action()
    except (InvalidInput, ConcurrencyConflict, CompanyClosed) as refusal:
        return show(company_id, refusal)
    flash(gettext("Saved"), "success")
    return redirect(url_for(".show", company_id=company_id), 303)
