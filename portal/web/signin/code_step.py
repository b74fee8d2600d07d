"""Asking for a code and entering it: the step that signing in, joining and a new phone share."""

import enum
import secrets
from collections.abc import Callable
from typing import Any

from flask import abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from portal.accounts.codes import CODE_LIFETIME, Challenge, has_live_code, why_refused
from portal.core import clock
from portal.core.db.session import transaction
from portal.core.errors import RateLimited, Refusal
from portal.core.i18n import N_, gettext
from portal.core.phones import mask_phone
from portal.signin.by_call import ask_for_call
from portal.signin.by_code import (
    open_account,
    prove_phone,
    send_sign_in_code,
    sign_in_challenge,
)
from portal.signin.channels import offered_channels, send_by
from portal.sms.models import MessageKind
from portal.sms.outcomes import Channel, SmsStatus
from portal.sms.queries import latest_code_status
from portal.sms.sender.holds import is_held_up
from portal.web.shared.polling import unless_unchanged
from portal.web.shared.visitor import browser_token, client_address, sign_in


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
    """Asks for a code by the form's channel, and says whether a new one was made.

    Raises RateLimited if there is no earlier one either.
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
        session["telegram_until"] = (clock.now() + CODE_LIFETIME).timestamp()
        flash(gettext("Look in Telegram. If the code cannot go there, it goes by SMS."), "success")
    elif request.form.get("again"):
        flash(gettext("You have asked for another code."), "success")
    return True


def code_may_be_in_telegram() -> bool:
    """Whether this browser chose Telegram for a code that has not run out."""
    return bool(session.get("telegram_until", 0) > clock.now().timestamp())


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
    """Redeems the typed code. Raises CodeInvalid or RateLimited, once the guess is counted."""
    with transaction():
        refusal = None if redeem(request.form.get("code", "")) else why_refused(challenge)
    if refusal:
        raise refusal
    session.pop("telegram_until", None)


def challenge_to_sign_in(phone: str) -> Challenge:
    with transaction():
        return sign_in_challenge(phone, client_address(), browser_token())


def ask_for_code(phone: str) -> bool:
    session.setdefault("code_form", secrets.token_urlsafe(16))
    challenge = challenge_to_sign_in(phone)
    return ask(challenge, lambda: send_sign_in_code(challenge))


def enter_code(phone: str, then: str | None = None) -> None:
    """Signs the visitor in."""
    sign_in_by(challenge_to_sign_in(phone), then)


def sign_in_by(challenge: Challenge, then: str | None = None) -> None:
    """Signs the visitor in, or redirects them to say whose long-unused account it is.

    That page leads to `then`, or back here. It may lead on to an app only if `then` shows so.
    """
    phone = challenge.phone

    def redeem(typed: str) -> bool:
        if (proof := prove_phone(challenge, typed, form=session.get("code_form"))) is None:
            return False
        if user := open_account(phone, client_address(), browser_token(), name=None):
            sign_in(user, proof)
        else:
            session["proven"] = phone, proof, clock.now().timestamp()
        return True

    session.pop("proven", None)
    check(challenge, redeem)
    if "proven" in session:
        abort(redirect(url_for("whose_account.long_unused", next=then or request.full_path), 303))
    session.pop("code_form", None)


def page_for_a_link(
    link: str, phone: str, state: CodeState, refusal: Refusal | None
) -> ResponseReturnValue:
    """The code's page in a blueprint whose link names the phone, and so shows it masked."""
    page = render_template(
        "signin/code_for_a_link.html",
        link=link,
        number=mask_phone(phone),
        state=state,
        digest=unless_unchanged(state),
        errors={"code": refusal.title} if refusal else {},
    )
    return page, refusal.status if refusal else 200


def codes_are_held_up() -> bool:
    with transaction():
        return is_held_up(MessageKind.CODE)
