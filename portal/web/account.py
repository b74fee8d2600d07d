"""One's own account: the name, the sessions, and leaving a company."""

from uuid import UUID

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from portal.accounts import sessions
from portal.accounts.users import NameRequest
from portal.companies.access import Actor
from portal.companies.errors import LastOwner, MemberNotFound
from portal.companies.queries import companies_of
from portal.core.database import transaction
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.invitations.account_names import rename_user
from portal.web.forms import errors_by_field, form_fields
from portal.web.visitor import current_session, current_user, sign_out
from portal.workflows.team import leave_company

bp = Blueprint("account", __name__, url_prefix="/account")


@bp.get("")
def show(invalid: InvalidInput | None = None) -> ResponseReturnValue:
    user, session_id = current_session()
    with transaction():
        active = sessions.sessions_of(user.id)
        companies = companies_of(user.id)
    page = render_template(
        "account/show.html",
        sessions=active,
        this_session_id=session_id,
        companies=companies,
        errors=errors_by_field(invalid),
    )
    return page, 400 if invalid else 200


@bp.post("")
def rename() -> ResponseReturnValue:
    try:
        with transaction():
            rename_user(current_user().id, NameRequest.read(form_fields("name")))
    except InvalidInput as invalid:
        return show(invalid)
    return _back(gettext("Saved"))


@bp.post("/sessions/<id:session_id>/end")
def end_session(session_id: UUID) -> ResponseReturnValue:
    with transaction():
        sessions.end_session(current_user().id, session_id)
    return _back(gettext("That device is signed out."))


@bp.post("/sessions/end")
def end_all_sessions() -> ResponseReturnValue:
    with transaction():
        sessions.sign_out_everywhere(current_user().id)
        sign_out()
    return redirect("/", 303)


@bp.get("/leave/<id:company_id>")
def confirm_leaving(company_id: UUID) -> ResponseReturnValue:
    with transaction():
        companies = companies_of(current_user().id)
    for held in companies:
        if held.company.id == company_id:
            return render_template("account/leave.html", held=held)
    raise MemberNotFound


@bp.post("/leave/<id:company_id>")
def leave(company_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            leave_company(Actor(current_user().id, company_id))
    except LastOwner as refusal:
        return _back(refusal.title, "error")
    except MemberNotFound:
        pass  # a second tap
    return _back(gettext("You have left the company."))


def _back(message: str, tone: str = "success") -> ResponseReturnValue:
    flash(message, tone)
    return redirect(url_for(".show"), 303)
