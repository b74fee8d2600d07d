"""What an app calls by itself. Cookies mean nothing here, so there is no CSRF token."""

from urllib.parse import urlencode

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import InvalidRequestError
from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue

from portal.apps.messages import Call
from portal.apps.provider import discovery_document, provider
from portal.apps.signing_keys import published_keys
from portal.core.database import transaction

bp = Blueprint("oauth_endpoints", __name__)


@bp.get("/.well-known/openid-configuration")
def discovery() -> ResponseReturnValue:
    return discovery_document(
        authorization_endpoint=url_for("oauth.authorize"),
        token_endpoint=url_for(".token"),
        userinfo_endpoint=url_for(".userinfo"),
        revocation_endpoint=url_for(".revoke"),
        end_session_endpoint=url_for("oauth.logout"),
        jwks_uri=url_for(".keys"),
    )


@bp.get("/oauth/keys")
def keys() -> ResponseReturnValue:
    with transaction():
        return dict(published_keys().as_dict(private=False))


@bp.post("/oauth/token")
def token() -> ResponseReturnValue:
    """A refusal commits too: a replay has ended the sign-in."""
    call = _call()
    with transaction():
        return provider.create_token_response(call)


@bp.route("/oauth/userinfo", methods=["GET", "POST"])
def userinfo() -> ResponseReturnValue:
    call = _call()
    with transaction():
        return provider.create_endpoint_response("userinfo", call)


@bp.post("/oauth/revoke")
def revoke() -> ResponseReturnValue:
    call = _call()
    with transaction():
        return provider.create_endpoint_response("revocation", call)


@bp.post("/oauth/authorize")
@bp.post("/oauth/logout")
def as_a_link() -> ResponseReturnValue:
    """An app may post these from its own page, and the browser then holds our cookies back."""
    return redirect(f"{request.path}?{urlencode(list(request.form.items(multi=True)))}", 303)


@bp.errorhandler(OAuth2Error)
def _refused(error: OAuth2Error) -> ResponseReturnValue:
    return dict(error.get_body()), error.status_code


def _call() -> Call:
    """From the body alone: a secret in an address ends up in logs."""
    if any(len(values) > 1 for values in request.form.listvalues()):
        raise InvalidRequestError("A parameter is repeated")
    return Call(request.method, request.form, request.headers.get("Authorization", ""))
