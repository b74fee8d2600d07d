"""The person at the browser, as Authlib asks about them."""

from collections.abc import MutableMapping
from typing import Any

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.authorization_session import AuthorizationSession
from authlib.oauth2.rfc6749 import OAuth2Request

from portal.accounts.sessions import SignedIn, signed_in_at
from portal.companies.locks import get_company
from portal.companies.members.memberships import find_membership
from portal.companies.models import MembershipStatus
from portal.oidc.consents import find_consent
from portal.oidc.models import App, Consent
from portal.oidc.tokens import Subject

_Request = OAuth2Request[App, Subject]


class Browser(AuthorizationSession):
    request_time_lifetime = 1800  # an SMS may be slow

    def __init__(self, signed_in: SignedIn | None, notes: MutableMapping[str, Any]) -> None:
        """Takes the session, and `notes` that keep across requests when each sign-in began."""
        self.authenticated_at = signed_in_at(signed_in.session_id) if signed_in else None
        self.signed_in = signed_in if self.authenticated_at else None  # or it has just ended
        super().__init__(Subject(self.signed_in.user) if self.signed_in else None, notes)

    def is_member_of(self, app: App) -> bool:
        membership = self.signed_in and find_membership(app.company_id, self.signed_in.user.id)
        return bool(
            membership and membership.status is MembershipStatus.ACTIVE and not membership.paused_at
        )

    def may_be_sent_to(self, app: App) -> bool:
        """Whether to redirect to the app: its company is verified, or the person is a member.

        Anyone can start a company, and its app must not make the portal an open redirector.
        """
        return get_company(app.company_id).is_verified or self.is_member_of(app)

    def can_redirect_error(self, request: _Request, error: OAuth2Error) -> bool:
        return request.client is not None and self.may_be_sent_to(request.client)

    def is_consent_needed(self, request: _Request) -> bool:
        consent = self._consent(request)
        return consent is None or not {*consent.scopes} >= {*(request.scope or "").split()}

    def get_interaction_time(self, request: _Request, interaction: str) -> float | None:
        """When they last signed in or consented. Consenting also counts as selecting an account."""
        if interaction == "login":
            return self.authenticated_at.timestamp() if self.authenticated_at else None
        consent = self._consent(request)
        return consent.given_at.timestamp() if consent else None

    def _consent(self, request: _Request) -> Consent | None:
        return find_consent(self.signed_in.user.id, request.client.id) if self.signed_in else None
