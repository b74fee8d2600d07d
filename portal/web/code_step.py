"""Asking for a code and entering it: the step that signing in and joining share."""

import secrets

from flask import flash, request, session

from portal.accounts.codes import Challenge, CodeInvalid, has_live_code
from portal.core.database import transaction
from portal.core.errors import RateLimited
from portal.core.i18n import gettext
from portal.notifications.holds import is_held_up
from portal.notifications.messages import Kind
from portal.web.visitor import browser_token, client_address, sign_in
from portal.workflows.sign_in import send_sign_in_code, sign_in_challenge, sign_in_with_code


def ask_for_code(phone: str) -> None:
    """Raises RateLimited only if there is no earlier code to enter instead."""
    session.setdefault("code_form", secrets.token_urlsafe(16))
    try:
        with transaction():
            send_sign_in_code(_challenge(phone))
    except RateLimited as limited:
        with transaction():
            if not has_live_code(_challenge(phone)):
                raise
        flash(
            gettext(
                "A code is already on its way and still works. "
                "You can ask for another in %(wait)s.",
                wait=limited.wait_in_words,
            ),
            "info",
        )
    else:
        if request.form.get("again"):
            flash(gettext("We have sent another code."), "success")


def enter_code(phone: str) -> None:
    """Signs the visitor in, or raises CodeInvalid or RateLimited."""
    typed = request.form.get("code", "")
    with transaction():
        user = sign_in_with_code(_challenge(phone), typed, form=session.get("code_form"))
        if user:
            sign_in(user)
    if user is None:
        raise CodeInvalid
    session.pop("code_form", None)


def codes_are_held_up() -> bool:
    with transaction():
        return is_held_up(Kind.CODE)


def _challenge(phone: str) -> Challenge:
    return sign_in_challenge(phone, client_address(), browser_token())
