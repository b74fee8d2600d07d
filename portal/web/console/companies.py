"""Finding, creating and deciding about companies."""

from collections.abc import Callable
from uuid import UUID, uuid4

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.operators import ProofNeeded
from portal.companies.directory import CompanyFilter, list_companies, owners_of
from portal.companies.errors import CompanyClosed
from portal.companies.locks import get_company
from portal.console import companies
from portal.console.sms import MONTHS, usage_of_each
from portal.console.sms_usage import usage_by_month
from portal.core.db.idempotency import KeyReused
from portal.core.db.session import transaction
from portal.core.errors import ConcurrencyConflict, InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.invitations.inviting.quota import quota_of
from portal.lists.parsing.writing import as_csv
from portal.retention.company_closing import what_would_end
from portal.sms.complaints import open_complaints
from portal.web.console.guard import current_operator, operator_blueprint
from portal.web.shared.downloads import whole_file
from portal.web.shared.forms import (
    errors_by_field,
    form_fields,
    form_number,
    query_fields,
    way_back,
)

bp = operator_blueprint("companies", "/companies")

_UNVERIFIED_TAB = "Unverified"


@bp.get("")
def index() -> ResponseReturnValue:
    filters = query_fields("status", "q", "cursor")
    tab = {"status": None, "verified": False} if filters["status"] == _UNVERIFIED_TAB else {}
    with transaction():
        page = list_companies(current_operator(), {**filters, **tab})
        usage = usage_by_month([company.id for company in page.items], months=1)
    return render_template("console/companies.html", page=page, filters=filters, usage=usage)


@bp.get("/sms.csv")
def usage_csv() -> Response:
    search = CompanyFilter.read(query_fields("q")).q
    header = [gettext("Company"), "id", gettext("Month"), "SMS", gettext("SMS parts")]
    rows = (
        [company.name, str(company.id), f"{used.month:%Y-%m}", str(used.messages), str(used.parts)]
        for company, used in usage_of_each(current_operator(), search)
    )
    return whole_file("sms-parts.csv", "text/csv", as_csv(header, rows))


@bp.get("/new")
def new(refusal: Refusal | None = None) -> ResponseReturnValue:
    errors = errors_by_field(refusal)
    page = render_template("console/new_company.html", key=uuid4(), refusal=refusal, errors=errors)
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
        "console/company.html", company=company, refusal=refusal, errors=errors, **facts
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


@bp.route("/<id:company_id>/close", methods=["GET", "POST"])
def close(company_id: UUID) -> ResponseReturnValue:
    """Closes the company, and returns to the page that asked, such as its owner's erasure."""
    by, refusal = current_operator(), None
    if not by.is_freshly_proven:
        raise ProofNeeded
    if request.method == "POST":
        fields, listed = form_fields("name", "reason"), request.form.get("listed")
        try:
            with transaction():
                companies.close_company(by, company_id, fields, listed)
        except (InvalidInput, ConcurrencyConflict, CompanyClosed) as refused:
            refusal = refused
    with transaction():
        company = get_company(company_id)
        ends = what_would_end(company)
    if company.is_closed:
        flash(gettext("The company has closed"), "success")
        return redirect(way_back(url_for(".show", company_id=company_id)), 303)
    errors = errors_by_field(refusal)
    page = render_template(
        "console/company_close.html", company=company, ends=ends, refusal=refusal, errors=errors
    )
    return page, refusal.status if refusal else 200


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
