"""A person comes from an app, and goes back to it signed in or signed out."""

from typing import cast
from urllib.parse import urlencode
from uuid import UUID

from authlib.oauth2 import OAuth2Error
from authlib.oidc.rpinitiated import EndSessionRequest
from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from portal.apps.authorizing import Asking, CannotGoBack, Need, ask
from portal.apps.browser import Browser
from portal.apps.grants import end_grants, find_grant
from portal.apps.messages import Answer, Call
from portal.apps.models import App, Grant
from portal.apps.provider import provider
from portal.apps.tokens import Subject
from portal.core.database import transaction
from portal.invitations.links import short_id
from portal.invitations.queries import live_from
from portal.web.visitor import current_session, current_user, sign_out, visitor

bp = Blueprint("oauth", __name__, url_prefix="/oauth")


@bp.get("/authorize")
def authorize() -> ResponseReturnValue:
    """Each step leads back here, and this looks afresh."""
    with transaction():
        asking = _ask()
        if isinstance(asking, Answer):
            return asking
        need, may_go_back = asking.need, asking.browser.may_be_sent_to(asking.app)
        is_outside = need is Need.MEMBERSHIP
        waiting = live_from(asking.company.id, current_user().phone_number) if is_outside else None
    here = _with_the_request(".authorize")
    if waiting:
        return redirect(url_for("join.show", link=short_id(waiting.invitation.id), next=here))
    context = {"app": asking.app, "company": asking.company, "here": here}
    if need is Need.SIGN_IN:
        return render_template("oauth/sign_in.html", **context)
    context |= {"answer_url": _with_the_request(".answer"), "may_go_back": may_go_back}
    if need is Need.CONSENT:
        return render_template("oauth/consent.html", scopes=asking.scopes, **context)
    return render_template("oauth/no_way_in.html", **context), 403


@bp.post("/answer")
def answer() -> ResponseReturnValue:
    """Allowing issues no code itself, so that a second tap gets one of its own."""
    user = visitor()
    if user and request.form.get("for") == str(user.id):  # or the page was shown to someone else
        with transaction():
            asking = _ask()
            if isinstance(asking, Asking) and asking.need is not Need.SIGN_IN:
                if "allow" not in request.form:
                    return asking.refuse()
                asking.agree()
            elif isinstance(asking, Answer) and "allow" not in request.form:
                return redirect(url_for("account.show", _anchor="apps"), 303)  # allowed meanwhile
    return redirect(_with_the_request(".authorize"), 303)


@bp.get("/logout")
def logout() -> ResponseReturnValue:
    """Any page can link here, so it asks first unless the app shows this browser's ID token."""
    with transaction():
        wanted = _logout_request()
        grant = _grant_named_by(wanted)
        is_this_browser = grant and visitor() and grant.session_id == current_session().session_id
    if visitor() and not is_this_browser:
        return render_template("oauth/logout.html", answer_url=_with_the_request(".confirm_logout"))
    return confirm_logout()


@bp.post("/logout/confirm")
def confirm_logout() -> ResponseReturnValue:
    with transaction():
        wanted = _logout_request()
        if grant := _grant_named_by(wanted):
            end_grants(Grant.id == grant.id)
        sign_out()
    return redirect(wanted.redirect_uri or "/", 303)


@bp.errorhandler(CannotGoBack)
@bp.errorhandler(OAuth2Error)
def _wrong_request(error: Exception) -> ResponseReturnValue:
    return render_template("oauth/wrong_request.html", detail=str(error)), 400


def _ask() -> Asking | Answer:
    return ask(
        Call("GET", request.args), Browser(current_session() if visitor() else None, session)
    )


def _logout_request() -> EndSessionRequest[App, Subject]:
    wanted = provider.validate_endpoint_request("end_session", Call("GET", request.args))
    return cast(EndSessionRequest[App, Subject], wanted)


def _grant_named_by(wanted: EndSessionRequest[App, Subject]) -> Grant | None:
    claims = wanted.id_token_claims
    return find_grant(UUID(claims["sid"])) if claims else None


def _with_the_request(endpoint: str) -> str:
    return f"{url_for(endpoint)}?{urlencode(list(request.args.items(multi=True)))}"
