"""An agency starts by itself: a phone, its code, two names, and on to the first invitation."""

import secrets

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.codes import CodeInvalid
from portal.accounts.users import PhoneRequest
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.core.i18n import gettext
from portal.settings import current_settings
from portal.signin import signup
from portal.web.shared.forms import errors_by_field, form_fields, from_last_step, to_next_step
from portal.web.shared.polling import unless_unchanged
from portal.web.shared.visitor import client_address, current_user, visitor
from portal.web.signin import code_step

bp = Blueprint("signup", __name__, url_prefix="/start")


@bp.before_request
def _only_while_on() -> ResponseReturnValue | None:
    return None if current_settings().signup else (render_template("signin/signup/off.html"), 404)


@bp.get("")
def form(refusal: Refusal | None = None) -> ResponseReturnValue:
    template = "signin/signup/names.html" if visitor() else "signin/signup/phone.html"
    page = render_template(template, refusal=refusal, errors=errors_by_field(refusal))
    return page, refusal.status if refusal else 200


@bp.post("/send-code")
def send_code() -> ResponseReturnValue:
    if visitor():
        return redirect(url_for(".form"), 303)
    session.setdefault("code_form", secrets.token_urlsafe(16))
    try:
        phone = PhoneRequest.read(form_fields("phoneNumber")).phone_number
        challenge = signup.sign_up_challenge(phone, client_address())
        code_step.ask(challenge, lambda: signup.send_sign_up_code(challenge))
    except (InvalidInput, RateLimited) as refusal:
        return form(refusal)
    return to_next_step(url_for(".code_form"), phone=phone)


@bp.route("/code", methods=["GET", "POST"])
def code_form() -> ResponseReturnValue:
    phone = from_last_step().get("phone")
    if phone is None or visitor():
        return redirect(url_for(".form"), 303)
    challenge, errors, status = signup.sign_up_challenge(phone, client_address()), {}, 200
    if request.method == "POST":
        try:
            code_step.sign_in_by(challenge)
        except (CodeInvalid, RateLimited) as refusal:
            errors, status = {"code": refusal.title}, refusal.status
        else:
            return redirect(url_for(".form"), 303)
    state = code_step.code_state(challenge)
    context = {"phone": phone, "state": state, "digest": unless_unchanged(state), "errors": errors}
    return render_template("signin/signup/code.html", **context), status


@bp.post("")
def create() -> ResponseReturnValue:
    founder = current_user()
    try:
        with transaction():
            company = signup.start_agency(founder, form_fields("ownerName", "name"))
    except (InvalidInput, signup.TooManyCompanies) as refusal:
        return form(refusal)
    flash(gettext("Your agency is ready. Invite the first agent."), "success")
    return redirect(url_for("invite.form", company_id=company.id), 303)
