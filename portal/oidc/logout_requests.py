"""An app sends a person here to sign out. Any page can link here too."""

from typing import NamedTuple, cast
from uuid import UUID

from authlib.oauth2 import OAuth2Error
from authlib.oidc.rpinitiated import EndSessionRequest

from portal.oidc.browser import Browser
from portal.oidc.grants import find_grant
from portal.oidc.messages import Call
from portal.oidc.models import App, Grant
from portal.oidc.provider import provider
from portal.oidc.signing_keys import is_signed_here
from portal.oidc.tokens import Subject


class LogoutRequest(NamedTuple):
    grant: Grant | None = None
    way_back: str | None = None


def read_logout_request(call: Call, browser: Browser) -> LogoutRequest:
    """Reads the request. One that does not verify counts as empty, so they can still sign out."""
    if not is_signed_here(call.form.get("id_token_hint", "")):
        return LogoutRequest()
    try:
        valid = provider.validate_endpoint_request("end_session", call)
    except OAuth2Error:
        return LogoutRequest()
    wanted = cast(EndSessionRequest[App, Subject], valid)
    assert wanted.id_token_claims
    may_go_back = wanted.client and browser.may_be_sent_to(wanted.client)
    grant = find_grant(UUID(wanted.id_token_claims["sid"]))
    return LogoutRequest(grant, wanted.redirect_uri if may_go_back else None)
