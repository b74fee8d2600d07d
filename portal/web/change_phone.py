"""Changing one's number: a code to the old phone, then a code to the new."""

import secrets

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.codes import CodeInvalid
from portal.accounts.users import PhoneRequest, PhoneTaken
from portal.core.database import transaction
from portal.core.errors import InvalidInput, RateLimited
from portal.core.i18n import gettext
from portal.web.forms import errors_by_field, form_fields
from portal.web.visitor import client_address, current_user, sign_in
from portal.workflows import phone_change
from portal.workflows.phone_change import OldPhoneNotProven

bp = Blueprint("change_phone", __name__, url_prefix="/account/phone")


@bp.get("")
def form() -> ResponseReturnValue:
    current_user()
    return render_template("account/phone.html")


@bp.post("")
def start() -> ResponseReturnValue:
    user = current_user()
    try:
        phone = PhoneRequest.read(form_fields("phoneNumber")).phone_number
        if phone == user.phone_number:
            raise InvalidInput.at("phoneNumber", gettext("This is your current number"))
        session["new_phone"] = phone
        session.setdefault("code_form", secrets.token_urlsafe(16))
        with transaction():
            phone_change.send_code_to_old_phone(user, client_address())
    except InvalidInput as invalid:
        return render_template("account/phone.html", errors=errors_by_field(invalid)), 400
    except RateLimited as limited:
        flash(limited.title, "info")  # a code sent earlier may still do
    return redirect(url_for(".old_code"), 303)


@bp.route("/old", methods=["GET", "POST"])
def old_code() -> ResponseReturnValue:
    user, phone = current_user(), session.get("new_phone")
    if phone is None:
        return redirect(url_for(".form"), 303)
    if request.method != "POST":
        return _code_page(1, user.phone_number)
    try:
        with transaction():
            is_proven = phone_change.prove_old_phone(
                user, client_address(), request.form.get("code", ""), session.get("code_form")
            )
        if not is_proven:
            raise CodeInvalid
    except (CodeInvalid, RateLimited) as refusal:
        return _code_page(1, user.phone_number, refusal)
    try:
        with transaction():
            phone_change.send_code_to_new_phone(user, client_address(), phone)
    except RateLimited as limited:
        flash(limited.title, "info")
    return redirect(url_for(".new_code"), 303)


@bp.route("/new", methods=["GET", "POST"])
def new_code() -> ResponseReturnValue:
    user, phone = current_user(), session.get("new_phone")
    if phone is None:
        return redirect(url_for("account.show"), 303)
    if request.method != "POST":
        return _code_page(2, phone)
    try:
        with transaction():
            typed = request.form.get("code", "")
            if is_moved := phone_change.move_to_new_phone(user, client_address(), phone, typed):
                sign_in(user)  # every session has ended, this one too
        if not is_moved:
            raise CodeInvalid
    except (CodeInvalid, RateLimited) as refusal:
        return _code_page(2, phone, refusal)
    except (OldPhoneNotProven, PhoneTaken) as refusal:
        flash(refusal.title, "error")
        return redirect(url_for(".form"), 303)
    del session["new_phone"]
    flash(gettext("Your number has been changed, and other devices are signed out."), "success")
    return redirect(url_for("account.show"), 303)


def _code_page(
    step: int, phone: str, refusal: CodeInvalid | RateLimited | None = None
) -> ResponseReturnValue:
    errors = {"code": refusal.title} if refusal else {}
    page = render_template("account/phone_code.html", step=step, phone=phone, errors=errors)
    return page, refusal.status if refusal else 200
