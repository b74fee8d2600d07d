"""An app sends a person here to sign out. Any page can link here too."""

from typing import NamedTuple, cast
from uuid import UUID

from authlib.oauth2 import OAuth2Error
from authlib.oidc.rpinitiated import EndSessionRequest

from portal.oidc.grants import find_grant
from portal.oidc.health import note_mistake
from portal.oidc.models import App, Grant, Mistake
from portal.oidc.protocol.browser import Browser
from portal.oidc.protocol.messages import Call
from portal.oidc.protocol.provider import provider
from portal.oidc.signing_keys import is_signed_here
from portal.oidc.tokens import Subject


class LogoutRequest(NamedTuple):
    grant: Grant | None = None
    way_back: str | None = None


def read_logout_request(call: Call, browser: Browser) -> LogoutRequest:
    """Reads the request. One that does not verify counts as empty, so they can still sign out."""
    if "id_token_hint" in call.form and not is_signed_here(call.form["id_token_hint"]):
        return LogoutRequest()
    try:
        valid = provider.validate_endpoint_request("end_session", call)
    except OAuth2Error:
        return LogoutRequest()
    wanted = cast(EndSessionRequest[App, Subject], valid)
    address = call.form.get("post_logout_redirect_uri")
    if wanted.client and address and not wanted.redirect_uri:
        note_mistake(wanted.client, Mistake.LOGOUT_REDIRECT, address)
    may_go_back = wanted.client and browser.may_be_sent_to(wanted.client)
    grant = find_grant(UUID(wanted.id_token_claims["sid"])) if wanted.id_token_claims else None
    return LogoutRequest(grant, wanted.redirect_uri if may_go_back else None)
