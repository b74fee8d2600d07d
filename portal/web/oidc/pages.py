"""A person comes from an app, and goes back to it signed in or signed out."""

from contextlib import suppress
from urllib.parse import urlencode

from authlib.oauth2 import OAuth2Error
from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access_checks import access_of
from portal.companies.members.memberships import find_membership
from portal.companies.members.staff_records import waiting_record
from portal.core.db.session import transaction
from portal.core.i18n import LANGUAGES, gettext
from portal.core.phones import UnreadablePhone, read_phone
from portal.invitations.links import short_id
from portal.invitations.reading.queries import live_from
from portal.oidc.authorizing import Asking, Need, ask
from portal.oidc.claims import own_email_for
from portal.oidc.grants import end_grants
from portal.oidc.logout_requests import LogoutRequest, read_logout_request
from portal.oidc.models import Grant
from portal.oidc.protocol.browser import Browser
from portal.oidc.protocol.messages import Call, OAuthAnswer
from portal.web.shared.visitor import (
    current_session,
    current_user,
    sign_out,
    suggest_language,
    visitor,
)

bp = Blueprint("oauth", __name__, url_prefix="/oauth")


@bp.get("/authorize")
def authorize() -> ResponseReturnValue:
    """Shows the next step of signing in to an app. Each step leads back here."""
    wanted = (tag.partition("-")[0].lower() for tag in request.args.get("ui_locales", "").split())
    suggest_language(next((each for each in wanted if each in LANGUAGES), None), from_now_on=True)
    with transaction():
        asking = _ask()
        if isinstance(asking, OAuthAnswer):
            return _back_to_the_app(asking)
        if (need := asking.need) is None:
            return _back_to_the_app(asking.allow())
        may_go_back = asking.browser.may_be_sent_to(asking.app)
        is_outside = need is Need.MEMBERSHIP
        waiting = live_from(asking.company.id, current_user().phone_number) if is_outside else None
        listed = waiting_record(asking.company, current_user().phone_number) if is_outside else None
        is_paused = is_outside and access_of(current_user().id, asking.company).is_paused
        is_asked = need is Need.CONSENT
        membership = find_membership(asking.company.id, current_user().id) if is_asked else None
    here = _with_the_request(".authorize")
    if listed:
        return redirect(url_for("confirming.show", link=short_id(listed.id), next=here))
    if waiting and not is_paused:
        return redirect(url_for("invitee.show", link=short_id(waiting.invitation.id), next=here))
    context = {"app": asking.app, "company": asking.company, "here": here}
    if need is Need.SIGN_IN:
        return render_template("oidc/sign_in.html", hinted_phone=_hinted_phone(), **context)
    context |= {"answer_url": _with_the_request(".answer"), "may_go_back": may_go_back}
    if need is Need.CONSENT:
        email = own_email_for(asking.app, membership)
        return render_template("oidc/consent.html", scopes=asking.scopes, email=email, **context)
    return render_template("oidc/no_way_in.html", is_paused=is_paused, **context), 403


@bp.post("/answer")
def answer() -> ResponseReturnValue:
    """Records consent or refuses. It issues no code, so that a second tap gets one of its own."""
    user = visitor()
    if user and request.form.get("for") == str(user.id):  # or the page was shown to someone else
        with transaction():
            asking = _ask()
            if isinstance(asking, OAuthAnswer):
                return _back_to_the_app(asking)
            if "allow" in request.form:
                asking.agree()
            elif asking.need is None:
                flash(
                    gettext("You have already allowed this app. You can withdraw that below."),
                    "info",
                )
                return redirect(url_for("account.show"), 303)
            elif asking.need is not Need.SIGN_IN:
                return _back_to_the_app(asking.refuse())
    return redirect(_with_the_request(".authorize"), 303)


@bp.get("/logout")
def logout() -> ResponseReturnValue:
    """Signs out. Any page can link here, so it asks unless given this browser's ID token."""
    wanted = _logout_request()
    if visitor() and not (wanted.grant and wanted.grant.session_id == current_session().session_id):
        return render_template("oidc/logout.html", answer_url=_with_the_request(".confirm_logout"))
    return _log_out(wanted)


@bp.post("/logout/confirm")
def confirm_logout() -> ResponseReturnValue:
    return _log_out(_logout_request())


@bp.errorhandler(OAuth2Error)
def _wrong_request(error: Exception | str) -> ResponseReturnValue:
    return render_template("oidc/wrong_request.html", detail=str(error)), 400


def _back_to_the_app(answer: OAuthAnswer) -> ResponseReturnValue:
    if not isinstance(answer.body, dict):
        return answer
    if "error" in answer.body:  # and there is no trusted address to say so at
        said = (answer.body["error"], answer.body.get("error_description"))
        return _wrong_request(": ".join(filter(None, said)))
    return render_template("oidc/back_to_the_app.html", **answer.body)


def _hinted_phone() -> str | None:
    with suppress(UnreadablePhone):
        return read_phone(request.args.get("login_hint", ""))
    return None


def _browser() -> Browser:
    return Browser(current_session() if visitor() else None, session)


def _ask() -> Asking | OAuthAnswer:
    return ask(Call("GET", request.args), _browser())


def _logout_request() -> LogoutRequest:
    with transaction():
        return read_logout_request(Call("GET", request.args), _browser())


def _log_out(wanted: LogoutRequest) -> ResponseReturnValue:
    with transaction():
        if wanted.grant:
            end_grants(Grant.id == wanted.grant.id)
        if visitor():  # or a link would wipe a sign-in that is under way
            sign_out()
    return redirect(wanted.way_back or "/", 303)


def _with_the_request(endpoint: str) -> str:
    return f"{url_for(endpoint)}?{urlencode(list(request.args.items(multi=True)))}"
