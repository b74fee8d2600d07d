"""Asking for a code and entering it: the step that signing in, joining and a new phone share."""

import enum
import secrets
from collections.abc import Callable
from typing import Any

from flask import abort, flash, redirect, request, session, url_for
from werkzeug import Response

from portal.accounts.codes import Challenge, has_live_code, why_refused
from portal.core.database import transaction
from portal.core.errors import RateLimited
from portal.core.i18n import N_, gettext
from portal.notifications.calls import ask_for_call
from portal.notifications.channels import offered_channels
from portal.notifications.holds import is_held_up
from portal.notifications.messages import Kind
from portal.notifications.outcomes import Channel, SmsStatus
from portal.notifications.queries import latest_code_status
from portal.notifications.queueing import send_by
from portal.web.visitor import browser_token, client_address, sign_in
from portal.workflows.sign_in import send_sign_in_code, sign_in_challenge, sign_in_with_code


class CodeState(enum.StrEnum):
    NONE = "None"
    ASKED = "Asked"  # all that may be said where the phone might have no account
    SENDING = "Sending"
    SENT = "Sent"
    UNSURE = "Unsure"
    FAILED = "Failed"


_STATES = {
    SmsStatus.QUEUED: CodeState.SENDING,
    SmsStatus.SENT: CodeState.SENT,
    SmsStatus.DELIVERED: CodeState.SENT,
    SmsStatus.UNKNOWN: CodeState.UNSURE,
    SmsStatus.FAILED: CodeState.FAILED,
    SmsStatus.CANCELLED: CodeState.FAILED,
}


def code_state(challenge: Challenge, *, discreet: bool = False) -> CodeState:
    with transaction():
        if not has_live_code(challenge):
            return CodeState.NONE
        if discreet:
            return CodeState.ASKED
        status = latest_code_status(challenge)
    return _STATES[status] if status else CodeState.NONE


def ask(challenge: Challenge, send: Callable[[], None]) -> bool:
    """Says whether a new code was made. Raises RateLimited if there is no earlier one either.

    A form that chooses a call ends here, with a redirect to the number to call.
    """
    chosen = request.form.get("channel", "")
    channel = Channel(chosen) if chosen in offered_channels() else Channel.SMS
    if channel is Channel.CALL:
        abort(_ask_for_call(challenge, send))
    try:
        with transaction():
            send_by(channel, send)
    except RateLimited as limited:
        with transaction():
            if not has_live_code(challenge):
                raise
        still_works = N_("The earlier code still works. You can ask for another in %(wait)s.")
        flash(gettext(still_works, wait=limited.wait_in_words), "info")
        return False
    if channel is Channel.TELEGRAM:
        flash(gettext("Look in Telegram. If the code cannot go there, it goes by SMS."), "success")
    elif request.form.get("again"):
        flash(gettext("You have asked for another code."), "success")
    return True


def _ask_for_call(challenge: Challenge, send: Callable[[], None]) -> Response:
    step: dict[str, Any] = {"for": request.form.get("for"), "next": request.form.get("app") or None}
    try:
        with transaction():
            check_id = ask_for_call(challenge, session["csrf_token"], send)
    except RateLimited as limited:
        flash(limited.title, "warning")
        return redirect(url_for("no_code.ways", **step), 303)
    return redirect(url_for("no_code.call", check_id=check_id, **step), 303)


def check(challenge: Challenge, redeem: Callable[[str], object]) -> None:
    """Raises CodeInvalid or RateLimited, and only after a wrong guess has been counted."""
    with transaction():
        refusal = None if redeem(request.form.get("code", "")) else why_refused(challenge)
    if refusal:
        raise refusal


def challenge_to_sign_in(phone: str) -> Challenge:
    with transaction():
        return sign_in_challenge(phone, client_address(), browser_token())


def ask_for_code(phone: str) -> bool:
    session.setdefault("code_form", secrets.token_urlsafe(16))
    challenge = challenge_to_sign_in(phone)
    return ask(challenge, lambda: send_sign_in_code(challenge))


def enter_code(phone: str) -> None:
    """Signs the visitor in."""
    sign_in_by(challenge_to_sign_in(phone))


def sign_in_by(challenge: Challenge) -> None:
    def redeem(typed: str) -> bool:
        if user := sign_in_with_code(challenge, typed, form=session.get("code_form")):
            sign_in(user)
        return user is not None

    check(challenge, redeem)
    session.pop("code_form", None)


def codes_are_held_up() -> bool:
    with transaction():
        return is_held_up(Kind.CODE)
