"""One's own account: the name, the sessions, and leaving a company."""

from contextlib import suppress
from uuid import UUID

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.accounts import sessions
from portal.accounts.passkeys import passkeys_of
from portal.accounts.users import NameRequest, User, lock_user
from portal.companies.access import Actor
from portal.companies.access_checks import companies_of
from portal.companies.errors import CompanyNotFound, LastOwner, MemberNotFound
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.invitations.reading.search import rename_user
from portal.oidc.consents import consents_of, withdraw_consent
from portal.signin import sign_out as signing_out
from portal.sms.stops import companies_stopped_by, lift_stop
from portal.team.members import foresee_ending, leave_company
from portal.web.shared.confirming import NotAgreed, do_as_agreed
from portal.web.shared.forms import errors_by_field, form_fields, way_back
from portal.web.shared.stale_forms import ShownValues, StaleForm, one
from portal.web.shared.visitor import current_session, current_user, sign_out

bp = Blueprint("account", __name__, url_prefix="/account")


@bp.get("")
def show(invalid: InvalidInput | StaleForm | None = None) -> ResponseReturnValue:
    user, session_id = current_session()
    with transaction():
        active = sessions.sessions_of(user.id)
        companies = companies_of(user.id)
        stopped = companies_stopped_by(user.phone_number)
        consents, passkeys = consents_of(user.id), passkeys_of(user.id)
        other_passkeys = signing_out.other_passkeys(user.id, session_id)
    page = render_template(
        "signin/account/show.html",
        sessions=active,
        this_session_id=session_id,
        companies=companies,
        stopped=stopped,
        consents=consents,
        passkeys=passkeys,
        other_passkeys=other_passkeys,
        version=_version(user),
        refusal=invalid,
        errors=errors_by_field(invalid),
    )
    return page, invalid.status if invalid else 200


@bp.post("")
def rename() -> ResponseReturnValue:
    try:
        with transaction():
            _version(lock_user(current_user().id)).require_shown()
            rename_user(current_user().id, NameRequest.read(form_fields("name")))
    except (InvalidInput, StaleForm) as refusal:
        return show(refusal)
    return _back(gettext("Saved"))


@bp.post("/stops/<id:company_id>/lift")
def allow_sms(company_id: UUID) -> ResponseReturnValue:
    with transaction():
        lift_stop(current_user().id, company_id)
    flash(gettext("This company's SMS can come to you again."), "success")
    return redirect(way_back(url_for(".show")), 303)


@bp.post("/apps/<id:app_id>/withdraw")
def withdraw_from_app(app_id: UUID) -> ResponseReturnValue:
    with transaction():
        withdraw_consent(current_user().id, app_id)
    return _back(gettext("The app gets nothing more, and will have to ask again."))


@bp.post("/sessions/<id:session_id>/end")
def end_session(session_id: UUID) -> ResponseReturnValue:
    with transaction():
        signing_out.end_session(current_user().id, session_id)
    return _back(gettext("That device is signed out."))


@bp.post("/sessions/end")
def end_all_sessions() -> ResponseReturnValue:
    user, session_id = current_session()
    with transaction():
        signing_out.remove_other_passkeys(user.id, session_id)
        signing_out.sign_out_everywhere(user.id)
        sign_out()
    return redirect("/", 303)


@bp.get("/leave/<id:company_id>")
def confirm_leaving(company_id: UUID) -> ResponseReturnValue:
    user_id, ending = current_user().id, None
    with transaction():
        held = {access.company.id: access for access in companies_of(user_id)}.get(company_id)
    if held is None:
        raise MemberNotFound
    with suppress(LastOwner), transaction():
        ending = foresee_ending(Actor(user_id, company_id), user_id)
    return render_template("signin/account/leave.html", held=held, ending=ending)


@bp.post("/leave/<id:company_id>")
def leave(company_id: UUID) -> ResponseReturnValue:
    actor, keep_sent = Actor(current_user().id, company_id), "keepSentInvitations" in request.form
    try:
        with transaction():
            do_as_agreed(actor, lambda: leave_company(actor, keep_sent=keep_sent), always_ask=True)
    except LastOwner as refusal:
        return _back(refusal.title, "error")
    except NotAgreed as refusal:
        flash(refusal.title, "warning")
        return redirect(request.path, 303)
    except (MemberNotFound, CompanyNotFound):
        return _back(gettext("You are not in this company."), "info")
    return _back(gettext("You have left the company."))


def _version(user: User) -> ShownValues:
    return ShownValues(one("name", gettext("Name"), user.name))


def _back(message: str, tone: str = "success") -> ResponseReturnValue:
    flash(message, tone)
    return redirect(url_for(".show"), 303)
