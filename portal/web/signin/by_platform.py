"""Leaving for the platform's sign-in, coming back from it, and its back-channel logout."""

from flask import Blueprint, abort, flash, redirect, render_template, request, session
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf

from portal.accounts.sessions import Proof, require_own_ways_in
from portal.core.db.session import transaction
from portal.core.i18n import gettext
from portal.core.signing import keyed_hash
from portal.settings import current_settings
from portal.signin import by_platform
from portal.signin.by_platform import AttemptIsOver, MustProveAgain
from portal.signin.platform_client import (
    CALLBACK_PATH,
    PlatformRefusal,
    ProviderIsDown,
    ProviderRefused,
)
from portal.web.shared.forms import way_back
from portal.web.shared.visitor import has_signed_out, sign_in, visitor

bp = Blueprint("platform_sign_in", __name__)
back_channel = Blueprint("platform_logout", __name__)  # the provider calls it: no cookies, no CSRF

_ATTEMPTS_REMEMBERED = 5
# Blueprints and endpoints that are closed while the platform is the only way in.
_OWN_WAYS_IN = {
    *("change_phone", "first_run", "no_code"),
    *("signin.send_code", "signin.code_form", "signin.link_form", "signin.use_link"),
    *("signup.send_code", "signup.code_form", "invitee.send_code", "invitee.code_form"),
    *("join_by_link.send_code", "join_by_link.code_form", "operator_proof.prove"),
    *(f"passkeys.{view}" for view in ("use", "form", "add", "show", "rename", "remove")),
    *("operator_people.issue_link", "operator_people.change_phone"),
}


def refuse_closed_ways_in() -> None:
    if request.blueprint in _OWN_WAYS_IN or request.endpoint in _OWN_WAYS_IN:
        require_own_ways_in()


@bp.before_request
@back_channel.before_request
def _only_while_on() -> None:
    if not current_settings().oidc_issuer:
        abort(404)


@bp.get("/sign-in/oidc")
def start() -> ResponseReturnValue:
    """Goes to the provider. Pages link here: after a form, `form-action` would stop that."""
    again = bool(visitor()) or has_signed_out() or "again" in request.args
    return _leave(way_back("/"), again=again)


@bp.get(CALLBACK_PATH)
def callback() -> ResponseReturnValue:
    state = request.args.get("state", "")
    if (attempt := by_platform.attempt_in(state, _browser())) is None:
        return _failed(AttemptIsOver(), "/")
    mark, finished = keyed_hash("attempt", state).hex()[:12], session.get("platform_attempts", [])
    if mark in finished:  # Back or a reload. A provider may punish a code that is used twice
        return redirect(attempt.way_back, 303)
    if has_signed_out() and not attempt.again:  # an address from before that
        return _leave(attempt.way_back, again=True)
    try:
        claims = by_platform.claims_for(attempt, request.args)
        with transaction():
            admitted = by_platform.admit(attempt, claims)
            sign_in(admitted.user, Proof.PLATFORM, platform=admitted.proof)
    except MustProveAgain:
        return _leave(attempt.way_back, again=True)
    except PlatformRefusal as refusal:
        return _failed(refusal, attempt.way_back)
    session["platform_attempts"] = [*finished, mark][-_ATTEMPTS_REMEMBERED:]
    if admitted.has_a_new_phone:
        flash(gettext("Your number has been changed, and other devices are signed out."), "info")
    return redirect(attempt.way_back, 303)


@back_channel.post("/sign-in/oidc/logout")
def log_out() -> ResponseReturnValue:
    try:
        by_platform.log_out(request.form.get("logout_token", ""))
    except ProviderRefused:
        return {"error": "invalid_request"}, 400
    except ProviderIsDown:
        return {"error": "temporarily_unavailable"}, 503
    return {}


def _leave(then: str, *, again: bool) -> ResponseReturnValue:
    try:
        return redirect(by_platform.begin(_browser(), then, again=again), 303)
    except PlatformRefusal as refusal:
        return _failed(refusal, then)


def _failed(refusal: PlatformRefusal, then: str) -> ResponseReturnValue:
    """If the account was the trouble, the next try lets the person choose another."""
    is_the_accounts = not isinstance(refusal, ProviderIsDown | ProviderRefused | AttemptIsOver)
    page = render_template(
        "signin/platform_failed.html", refusal=refusal, then=then, again=is_the_accounts
    )
    return page, refusal.status


def _browser() -> str:
    generate_csrf()
    return str(session["csrf_token"])
