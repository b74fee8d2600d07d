"""Under Account: what one has agreed to and answered, and a copy of all one's data."""

from uuid import UUID

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access_checks import companies_of
from portal.companies.errors import MemberNotFound
from portal.companies.locks import get_company
from portal.companies.models import Membership
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.paperwork import agreeing, queries
from portal.paperwork.errors import DocumentsChanged, PhoneReportedLost
from portal.paperwork.models import DocumentKind
from portal.paperwork.questions import Question, questions_of
from portal.paperwork.standing import waiting_for
from portal.retention.own_data import own_data
from portal.web.paperwork.step import errors_in_step, not_yet_agreed, reply_in_form
from portal.web.shared.downloads import whole_file
from portal.web.shared.forms import query_fields
from portal.web.shared.stale_forms import ShownValues, StaleForm, one
from portal.web.shared.visitor import current_user

bp = Blueprint("own_paperwork", __name__, url_prefix="/account")


@bp.get("/documents")
def index() -> ResponseReturnValue:
    user, filters = current_user(), query_fields("cursor")
    with transaction():
        companies = [held.company for held in companies_of(user.id) if held.company.has_paperwork]
        page, waiting = queries.own_receipts(user.id, filters), waiting_for(user.id, companies)
        has_the_portals = bool(not_yet_agreed(None))
    return render_template(
        "paperwork/own/index.html",
        companies=companies,
        page=page,
        waiting=waiting,
        has_the_portals=has_the_portals,
    )


@bp.get("/documents/portal")
@bp.get("/documents/<id:company_id>")
def form(company_id: UUID | None = None, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        membership = agreeing.own_membership(current_user().id, company_id) if company_id else None
        company, versions = (
            get_company(company_id) if company_id else None,
            not_yet_agreed(company_id),
        )
        questions = _questions_for(membership) if membership else []
    page = render_template(
        "paperwork/own/form.html",
        publisher=company,
        versions=versions,
        questions=questions,
        answers=(membership and membership.answers) or {},
        version=membership and _version(membership, questions),
        refusal=refusal,
        errors=errors_in_step(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/documents/portal")
@bp.post("/documents/<id:company_id>")
def save(company_id: UUID | None = None) -> ResponseReturnValue:
    """One form, so no button loses what was typed or ticked."""
    user_id = current_user().id
    try:
        with transaction():
            if company_id:
                _, membership = agreeing.lock_own_membership(user_id, company_id)
                questions = _questions_for(membership)
                _version(membership, questions).require_shown()
                agreeing.correct_answers(user_id, company_id, reply_in_form(questions).fields)
            agreeing.agree(user_id, company_id, reply_in_form())
    except (InvalidInput, DocumentsChanged, StaleForm) as refusal:
        return form(company_id, refusal)
    return _back(gettext("Saved"))


@bp.get("/receipts/<id:receipt_id>")
def receipt(receipt_id: UUID) -> ResponseReturnValue:
    with transaction():
        view = queries.own_receipt(current_user().id, receipt_id)
    return render_template("paperwork/receipt.html", view=view, way_out=url_for(".index"))


@bp.route("/receipts/<id:receipt_id>/withdraw", methods=["GET", "POST"])
def withdraw(receipt_id: UUID) -> ResponseReturnValue:
    with transaction():
        if request.method == "POST":
            agreeing.withdraw(current_user().id, receipt_id)
            return _back(gettext("The consent is withdrawn."))
        view = queries.own_receipt(current_user().id, receipt_id)
    if view.receipt.withdrawn_at or view.version.kind is not DocumentKind.CONSENT:
        return redirect(url_for(".index"), 303)
    return render_template("paperwork/own/withdraw.html", view=view)


@bp.get("/data.json")
def download() -> Response:
    with transaction():
        data = own_data(current_user().id)
    return whole_file("my-data.json", "application/json", [data])


@bp.errorhandler(MemberNotFound)
def _no_longer_there(refusal: MemberNotFound) -> ResponseReturnValue:
    return _back(gettext("You are not in this company."), "info")


@bp.errorhandler(PhoneReportedLost)
def _not_with_this_phone(refusal: PhoneReportedLost) -> ResponseReturnValue:
    return _back(gettext(refusal.message), "warning")


def _questions_for(membership: Membership) -> list[Question]:
    questions = questions_of(get_company(membership.company_id))
    return [each for each in questions if each.is_asked or each.key in (membership.answers or {})]


def _version(membership: Membership, questions: list[Question]) -> ShownValues:
    answers = membership.answers or {}
    return ShownValues(*(one(f"answers.{q.key}", q.label, answers.get(q.key)) for q in questions))


def _back(news: str, tone: str = "success") -> ResponseReturnValue:
    flash(news, tone)
    return redirect(url_for(".index"), 303)
