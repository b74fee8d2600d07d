"""What stands between a person and the app that sent them here."""

import enum
from dataclasses import dataclass
from typing import Any

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import AccessDeniedError, AuthorizationEndpointMixin

from portal.companies.locks import get_company
from portal.companies.models import CompanyInfo
from portal.oidc.consents import give_consent
from portal.oidc.health import note_refusal
from portal.oidc.models import App
from portal.oidc.protocol.browser import Browser
from portal.oidc.protocol.messages import Call, OAuthAnswer
from portal.oidc.protocol.provider import provider
from portal.oidc.registry import find_app


class Need(enum.Enum):
    SIGN_IN = enum.auto()
    MEMBERSHIP = enum.auto()
    ACTIVE_COMPANY = enum.auto()
    CONSENT = enum.auto()


@dataclass(frozen=True)
class Asking:
    """A request to sign in, found sound so far."""

    app: App
    company: CompanyInfo
    browser: Browser
    flow: AuthorizationEndpointMixin[App, Any]

    @property
    def need(self) -> Need | None:
        if "login" in self.flow.interactions:
            return Need.SIGN_IN
        if not self.company.is_active:
            return Need.ACTIVE_COMPANY
        if not self.browser.is_member_of(self.app):
            return Need.MEMBERSHIP
        return Need.CONSENT if self.flow.interactions else None

    @property
    def scopes(self) -> list[str]:
        return (self.flow.request.scope or "").split()

    def agree(self) -> None:
        if self.need is Need.CONSENT:
            give_consent(self.browser.user.user.id, self.app.id, self.scopes)

    def allow(self) -> OAuthAnswer:
        assert self.need is None
        return provider.create_authorization_response(
            self.flow.request, self.browser.user, self.flow
        )

    def refuse(self) -> OAuthAnswer:
        return provider.create_authorization_response(
            self.flow.request, grant=self.flow, error=AccessDeniedError()
        )


def ask(call: Call, browser: Browser) -> Asking | OAuthAnswer:
    """Checks a request to sign in, and issues no code. An `OAuthAnswer` is a refusal."""
    try:
        flow = provider.get_consent_grant(call, session=browser)
    except OAuth2Error as error:
        note_refusal(call, error.error or "", error.description)
        return provider.handle_error_response(call, error)
    app = find_app(str(call.payload.client_id))
    assert app
    asking = Asking(app, get_company(app.company_id), browser, flow)
    return asking.refuse() if flow.silent and asking.need else asking
