"""Changing one's number: a code to the old phone, then a code to the new."""

from collections.abc import Callable
from datetime import datetime

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.codes import Challenge, CodeInvalid
from portal.accounts.passkeys import passkeys_of
from portal.accounts.sessions import is_by_passkey
from portal.accounts.users import PhoneRequest, PhoneTaken
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.core.i18n import gettext
from portal.core.phones import is_a_number
from portal.invitations.reading.queries import count_waiting_for
from portal.signin import phone_change
from portal.signin.channels import proof_by
from portal.signin.phone_change import OldPhoneNotProven
from portal.signin.sign_out import other_passkeys
from portal.web.shared.forms import errors_by_field, form_fields, from_last_step, to_next_step
from portal.web.shared.polling import unless_unchanged
from portal.web.shared.visitor import client_address, current_session, current_user, sign_in
from portal.web.signin import code_step

bp = Blueprint("change_phone", __name__, url_prefix="/account/phone")


@bp.get("")
def form(invalid: InvalidInput | None = None) -> ResponseReturnValue:
    if not (_has_a_phone() or _may_ask_until()):
        return redirect(url_for("passkeys.proof", next=url_for(".form")), 303)
    with transaction():
        has_a_passkey = bool(passkeys_of(current_user().id))
    page = _page(
        "signin/account/phone.html",
        errors=errors_by_field(invalid),
        has_a_passkey=has_a_passkey,
        is_by_passkey=_is_by_a_fresh_passkey(),
    )
    return page, 400 if invalid else 200


@bp.post("")
def start() -> ResponseReturnValue:
    user = current_user()
    try:
        phone = PhoneRequest.read(form_fields("phoneNumber")).phone_number
        phone_change.require_fit_to_move_to(user, phone)
    except InvalidInput as invalid:
        return form(invalid)
    session["new_phone"] = phone
    return _ask_old(phone) if _has_a_phone() and not _is_by_a_fresh_passkey() else _ask_new(phone)


@bp.route("/old", methods=["GET", "POST"])
def old_code() -> ResponseReturnValue:
    user, address, phone = current_user(), client_address(), _new_phone()
    if phone is None or not _has_a_phone():
        return redirect(url_for(".form"), 303)
    challenge = phone_change.old_phone_challenge(user, address)
    if request.method != "POST":
        return _code_page(1, challenge)
    if "again" in request.form:
        return _ask_old(phone)
    try:
        code_step.check(challenge, lambda typed: phone_change.prove_old_phone(user, address, typed))
    except (CodeInvalid, RateLimited) as refusal:
        return _code_page(1, challenge, refusal)
    return _ask_new(phone)


@bp.route("/new", methods=["GET", "POST"])
def new_code() -> ResponseReturnValue:
    user, phone = current_user(), _new_phone()
    if phone is None:
        return redirect(url_for("account.show"), 303)
    challenge = _new_challenge(phone)
    if request.method != "POST":
        return _code_page(2, challenge)
    if "again" in request.form:
        return _ask_new(phone) if _may_ask_until() else redirect(request.full_path, 303)

    def move(typed: str) -> bool:
        if is_moved := phone_change.move_to_new_phone(
            current_session(), client_address(), phone, typed
        ):
            sign_in(user, proof_by(challenge, typed))  # every session has ended, this one too
        return is_moved

    try:
        code_step.check(challenge, move)
    except (CodeInvalid, RateLimited) as refusal:
        return _code_page(2, challenge, refusal)
    session.pop("new_phone", None)
    flash(gettext("Your number has been changed, and other devices are signed out."), "success")
    return redirect(url_for("account.show"), 303)


@bp.errorhandler(OldPhoneNotProven)
@bp.errorhandler(PhoneTaken)
def start_again(refusal: Refusal) -> ResponseReturnValue:
    flash(refusal.title, "error")
    return redirect(url_for(".form"), 303)


def _has_a_phone() -> bool:
    return is_a_number(current_user().phone_number)


def _is_by_a_fresh_passkey() -> bool:
    with transaction():
        return is_by_passkey(current_session().session_id) and bool(_may_ask_until())


def _new_phone() -> str | None:
    """The number that this tab is changing to. An address with none means the latest."""
    phone = from_last_step().get("phone") or session.get("new_phone")
    return None if phone == current_user().phone_number else phone


def _new_challenge(phone: str) -> Challenge:
    with transaction():
        return phone_change.new_phone_challenge(current_session(), client_address(), phone)


def _may_ask_until() -> datetime | None:
    with transaction():
        return phone_change.may_ask_until(current_session())


def _ask_old(phone: str) -> ResponseReturnValue:
    user, address = current_user(), client_address()
    challenge = phone_change.old_phone_challenge(user, address)
    _ask(challenge, lambda: phone_change.send_code_to_old_phone(user, address))
    return to_next_step(url_for(".old_code"), phone=phone)


def _ask_new(phone: str) -> ResponseReturnValue:
    own, address = current_session(), client_address()
    _ask(_new_challenge(phone), lambda: phone_change.send_code_to_new_phone(own, address, phone))
    return to_next_step(url_for(".new_code"), phone=phone)


def _ask(challenge: Challenge, send: Callable[[], None]) -> None:
    try:
        code_step.ask(challenge, send)
    except RateLimited as limited:  # the step's page says that there is no code, and offers one
        flash(limited.title, "info")


def _code_page(
    step: int, challenge: Challenge, refusal: CodeInvalid | RateLimited | None = None
) -> ResponseReturnValue:
    state = code_step.code_state(challenge)
    page = _page(
        "signin/account/phone_code.html",
        step=step,
        may_ask_until=_may_ask_until() if step == 2 else None,
        phone=challenge.phone,
        state=state,
        digest=unless_unchanged(state),
        errors={"code": refusal.title} if refusal else {},
    )
    return page, refusal.status if refusal else 200


def _page(template: str, **context: object) -> str:
    with transaction():
        stranded = count_waiting_for(current_user().phone_number)
        user, session_id = current_session()
        doomed = other_passkeys(user.id, session_id)
    return render_template(template, stranded=stranded, other_passkeys=doomed, **context)
