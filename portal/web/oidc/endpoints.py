"""What an app calls by itself. Cookies mean nothing here, so there is no CSRF token."""

from urllib.parse import urlencode

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import InvalidRequestError
from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue

from portal.core.db.session import transaction
from portal.oidc.health import note_trade
from portal.oidc.protocol.messages import Call
from portal.oidc.protocol.provider import discovery_document, provider, trade_for_tokens
from portal.oidc.signing_keys import published_keys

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
    """Trades a code or refresh token. A refusal commits too, as a replay ends the sign-in."""
    call = _call()
    with transaction():
        answer = trade_for_tokens(call)
        note_trade(call, answer)
    return answer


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
    """Turns an app's POST into a GET, since a browser sends no cookies with the POST."""
    return redirect(f"{request.path}?{urlencode(list(request.form.items(multi=True)))}", 303)


@bp.errorhandler(OAuth2Error)
def _refused(error: OAuth2Error) -> ResponseReturnValue:
    return dict(error.get_body()), error.status_code


def _call() -> Call:
    """Reads the OAuth request from the body alone: a secret in an address ends up in logs."""
    if any(len(values) > 1 for values in request.form.listvalues()):
        raise InvalidRequestError("A parameter is repeated")
    authorization = request.headers.get("Authorization", "")
    if token := request.form.get("access_token"):  # RFC 6750, 2.2
        if authorization:
            raise InvalidRequestError("Send the token in one way only")
        authorization = f"Bearer {token}"
    return Call(request.method, request.form, authorization)
