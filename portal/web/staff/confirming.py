"""From the staff's shared link, or one's own, to a confirmation: one code and one tap."""

from contextlib import suppress
from typing import NamedTuple

from flask import (
    Blueprint,
    abort,
    flash,
    make_response,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue

from portal.accounts.codes import CodeInvalid
from portal.accounts.users import AccountMismatch
from portal.companies.access_checks import companies_of
from portal.companies.errors import CompanySuspended
from portal.companies.locks import get_company
from portal.companies.members.admitting import must_release_the_phone
from portal.companies.members.staff_records import StaffRecord
from portal.companies.models import Company, CompanyInfo, Office, Role
from portal.core.db.session import db, transaction
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.core.i18n import gettext
from portal.core.request_limit import take_request_slot
from portal.invitations.links import read_link_id
from portal.oidc.registry import next_step
from portal.paperwork.errors import DocumentsRequired
from portal.paperwork.questions import questions_asked_by
from portal.staff import answering
from portal.staff.answering import AlreadyAnswered
from portal.staff.queries import LINK_PATH, StaffRecordNotFound, listed_with_phones
from portal.web.paperwork.step import errors_in_step, joining_step, reply_in_form
from portal.web.shared.forms import way_to_an_app
from portal.web.shared.visitor import visitor
from portal.web.signin import code_step

bp = Blueprint("confirming", __name__, url_prefix=LINK_PATH)

# After any of these the page shows what happened. For a second tap, that is success.
_EXPLAINED_BY_THE_PAGE = (AlreadyAnswered, StaffRecordNotFound, CompanySuspended, AccountMismatch)


class _OpenedRecord(NamedTuple):
    link: str
    company: CompanyInfo
    linked: StaffRecord | None  # none for the shared link
    own: StaffRecord | None  # the signed-in visitor's, whichever link they came by

    @property
    def needs_a_code(self) -> bool:
        return bool(self.linked and self.linked.is_waiting and not visitor())


@bp.get("/<link>", strict_slashes=False)
def show(link: str, refusal: Refusal | None = None) -> ResponseReturnValue:
    opened, user = _open(link), visitor()
    if user is None:
        return _page("welcome", opened)
    company, own = opened.company, opened.own
    with transaction():
        if own and own.is_waiting:
            role = db.session.get_one(Role, own.target_role_id)
            office = db.session.get(Office, own.office_id) if own.office_id else None
            must_release = must_release_the_phone(company, user, None)
            shown = {"role": role, "office": office, "must_release": must_release}
            page = _page(
                "answer",
                opened,
                paperwork=joining_step(company),
                refusal=refusal,
                errors=errors_in_step(refusal),
                **shown,
            )
            return page, refusal.status if refusal else 200
        held = next((h for h in companies_of(user.id) if h.company.id == company.id), None)
        onward = next_step(company, None) if held and not held.is_paused else None
    return _page("ending", opened, held=held, onward=onward)


@bp.post("/<link>/send-code")
def send_code(link: str) -> ResponseReturnValue:
    opened = _open(link)
    if not (opened.linked and opened.needs_a_code):
        return _back_to(link)
    try:
        code_step.ask_for_code(opened.linked.phone_number)
    except RateLimited as limited:
        return _page("welcome", opened, refusal=limited), limited.status
    return redirect(url_for(".code_form", link=link), 303)


@bp.route("/<link>/code", methods=["GET", "POST"])
def code_form(link: str) -> ResponseReturnValue:
    opened = _open(link)
    if not (opened.linked and opened.needs_a_code):
        return _back_to(link)
    phone, refusal = opened.linked.phone_number, None
    if request.method == "POST":
        try:
            code_step.enter_code(phone)
            return _back_to(link)
        except (CodeInvalid, RateLimited) as refused:
            refusal = refused
    # The company has the link too, so the code's fate must not tell of an account.
    state = code_step.code_state(code_step.challenge_to_sign_in(phone), discreet=True)
    return code_step.page_for_a_link(link, phone, state, refusal)


@bp.post("/<link>/confirm")
def confirm(link: str) -> ResponseReturnValue:
    own, user = _shown_record(link), visitor()
    if own and user:
        try:
            with transaction():
                reply = reply_in_form(questions_asked_by(get_company(own.company_id)))
                answering.confirm(user.id, own.id, reply)
        except (InvalidInput, DocumentsRequired) as refusal:
            return show(link, refusal)
        except _EXPLAINED_BY_THE_PAGE:
            return _back_to(link)
        if app_url := way_to_an_app():
            return redirect(app_url, 303)
    return _back_to(link)


@bp.post("/<link>/decline")
def decline(link: str) -> ResponseReturnValue:
    own, user = _shown_record(link), visitor()
    if own and user:
        with suppress(*_EXPLAINED_BY_THE_PAGE), transaction():
            answering.decline(user.id, own.id, for_good="forGood" in request.form)
    return _back_to(link)


@bp.post("/<link>/not-me")
def not_me(link: str) -> ResponseReturnValue:
    if linked := _open(link).linked:
        with transaction():
            answering.disown(linked.id)
        flash(gettext("This company's SMS to that number have been stopped."), "success")
    return _back_to(link)


@bp.route("/<link>/report", methods=["GET", "POST"])
def report(link: str) -> ResponseReturnValue:
    opened = _open(link)
    if (staff := opened.own or opened.linked) is None:
        return _back_to(link)
    if request.method != "POST":
        return _page("report", opened)
    with transaction():
        answering.report(staff, {"grounds": request.form.get("grounds")})
    flash(gettext("Thank you. The portal's operator will look at your report."), "success")
    return _back_to(link)


def _open(link: str) -> _OpenedRecord:
    id_, user = read_link_id(link), visitor()
    with transaction():
        linked = db.session.get(StaffRecord, id_) if id_ else None
        found = db.session.get(Company, linked.company_id if linked else id_) if id_ else None
        if not (found and found.has_staff_records):
            abort(make_response(render_template("invitations/invitee/damaged.html"), 404))
        own = (
            listed_with_phones(found.id, [user.phone_number]).get(user.phone_number)
            if user
            else None
        )
    if request.method == "POST":
        take_request_slot(found.id, caller_id=None)
    return _OpenedRecord(link, found, linked, own)


def _shown_record(link: str) -> StaffRecord | None:
    """The visitor's own, unless the page showed another, which has been replaced since."""
    own = _open(link).own
    return own if own and request.form.get("record", str(own.id)) == str(own.id) else None


def _page(name: str, opened: _OpenedRecord, **context: object) -> str:
    return render_template(f"staff/confirming/{name}.html", **opened._asdict(), **context)


def _back_to(link: str) -> ResponseReturnValue:
    return redirect(url_for(".show", link=link), 303)
