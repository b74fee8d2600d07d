"""Our side of Authlib's two grants: a code for a sign-in, and a refresh."""

from typing import Any
from uuid import uuid4

from authlib.oauth2.rfc6749 import (
    AuthorizationCodeGrant,
    InvalidGrantError,
    InvalidRequestError,
    OAuth2Request,
    RefreshTokenGrant,
)
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oidc.core import OpenIDCode, OpenIDToken, UserInfo

from portal.accounts.users import note_use
from portal.core import clock
from portal.core.db.session import db
from portal.core.text import has_control_characters
from portal.oidc.grants import CODE_LIFETIME, IDLE_LIFETIME, end_grants, keep_the_latest
from portal.oidc.models import AUTH_METHODS, App, Grant
from portal.oidc.protocol.browser import Browser
from portal.oidc.protocol.refreshes import recent_answer
from portal.oidc.signing_keys import is_signed_here
from portal.oidc.tokens import (
    TOKEN_LIFETIME,
    Kind,
    Subject,
    Token,
    read_token,
    subject_of,
    write_token,
)
from portal.settings import current_settings

MAX_NONCE_LENGTH = 512
_MAX_AGE_DIGITS = 20  # Authlib's arithmetic overflows on a few hundred

USED_TWICE = "It has been used before, so the sign-in has ended"

_Request = OAuth2Request[App, Subject]


class AlreadyAnswered(Exception):
    def __init__(self, answer: dict[str, Any]) -> None:
        self.answer = answer


class CodeFlow(AuthorizationCodeGrant[App, Subject, Grant]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS

    def validate_authorization_request_payload(self, redirect_uri: str) -> None:
        super().validate_authorization_request_payload(redirect_uri)
        sent = self.request.payload.data
        nonce = sent.get("nonce", "")
        if len(nonce) > MAX_NONCE_LENGTH or has_control_characters(nonce):
            raise InvalidRequestError("Invalid 'nonce'")
        if len(sent.get("max_age", "")) > _MAX_AGE_DIGITS:
            raise InvalidRequestError("Invalid 'max_age'")
        if "id_token_hint" in sent and not is_signed_here(sent["id_token_hint"]):
            raise InvalidRequestError("Invalid 'id_token_hint'")

    def generate_authorization_code(self) -> str:
        request, now, browser = self.request, clock.now(), self.authorization_session
        assert isinstance(browser, Browser)
        assert browser.signed_in
        grant = Grant(
            id=uuid4(),
            app_id=request.client.id,
            user_id=browser.signed_in.user.id,
            token_epoch=browser.signed_in.user.token_epoch,
            session_id=browser.signed_in.session_id,
            authenticated_at=browser.authenticated_at,
            scope=request.scope,
            redirect_uri=request.payload.redirect_uri,
            code_challenge=request.payload.data.get("code_challenge"),
            nonce=request.payload.data.get("nonce"),
            generation=0,
            created_at=now,
            expires_at=now + CODE_LIFETIME,
        )
        db.session.add(grant)
        keep_the_latest(grant)
        return write_token("code", grant)

    def save_authorization_code(self, code: str, request: _Request) -> None:
        """Does nothing: the grant is all that is stored."""

    def query_authorization_code(self, code: str, client: App) -> Grant | None:
        token = _use_once("code", code, client)
        return token.grant if token else None

    def authenticate_user(self, authorization_code: Grant) -> Subject:
        return subject_of(authorization_code)

    def should_issue_refresh_token(self, client: App, authorization_code: Grant) -> bool:
        return "offline_access" in authorization_code.scope.split()

    def delete_authorization_code(self, authorization_code: Grant) -> None:
        keep_the_latest(authorization_code)  # `next_tokens` has used the code up


class RefreshFlow(RefreshTokenGrant[App, Subject, Token]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    INCLUDE_NEW_REFRESH_TOKEN = True

    def authenticate_refresh_token(self, refresh_token: str) -> Token | None:
        return _use_once("refresh_token", refresh_token, self.request.client)

    def authenticate_user(self, refresh_token: Token) -> Subject:
        return refresh_token.get_user()

    def revoke_old_credential(self, refresh_token: Token) -> None:
        """Does nothing: `next_tokens` has used the old token up."""


class Challenge(CodeChallenge):
    """PKCE with S256 alone. Authlib would allow `plain`, and excuse every client with a secret."""

    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]  # noqa: RUF012 - Authlib's own attribute

    def is_code_challenge_required(self, request: _Request) -> bool:
        """A nonce stands in for it (RFC 9700, 2.1.1). One that was sent is always checked."""
        is_signing_in = request.method == "GET"  # and not redeeming the code
        return is_signing_in and request.client.require_pkce and "nonce" not in request.form


class RefreshedIdToken(OpenIDToken[App, Subject, Grant]):
    DEFAULT_EXPIRES_IN = int(TOKEN_LIFETIME.total_seconds())

    def get_client_claims(self, client: App) -> dict[str, Any]:
        return {"iss": current_settings().base_url}

    def get_compatible_claims(self, request: _Request) -> dict[str, Any]:
        grant = request.user.grant
        assert grant
        of_the_sign_in = {"sid": str(grant.id), "auth_time": grant.get_auth_time()}
        return super().get_compatible_claims(request) | of_the_sign_in

    def generate_user_info(
        self, user: Subject, scope: str, claims: dict[str, Any] | None
    ) -> UserInfo:
        return UserInfo(user.claims(scope))


class FirstIdToken(RefreshedIdToken, OpenIDCode[App, Subject, Grant]):
    def exists_nonce(self, nonce: str, request: _Request) -> bool:
        return False  # the app checks its own nonce, and Back must not be an error


def next_tokens(
    *, user: Subject, scope: str, include_refresh_token: bool, request: _Request, **others: object
) -> dict[str, Any]:
    """Moves the grant on, which uses up the code or the refresh token that was shown."""
    grant = user.grant
    assert grant
    grant.generation, grant.expires_at = grant.generation + 1, clock.now() + IDLE_LIFETIME
    return {
        "token_type": "Bearer",
        "access_token": write_token("access_token", grant, scope),
        "expires_in": int(TOKEN_LIFETIME.total_seconds()),
        "scope": scope,
        "session_state": str(grant.id),  # Keycloak matches a logout's `sid` to this
        **({"refresh_token": write_token("refresh_token", grant)} if include_refresh_token else {}),
    }


def _use_once(kind: Kind, written: str, client: App) -> Token | None:
    """Reads a code or refresh token. A later use means theft, and ends the sign-in."""
    token = read_token(kind, written)
    if token is None or not token.check_client(client):
        return None
    if not token.is_the_latest:
        if kind == "refresh_token" and (answer := recent_answer(token)):
            raise AlreadyAnswered(answer)
        end_grants(Grant.id == token.grant.id)
        raise InvalidGrantError(USED_TWICE)
    note_use(token.grant.user_id)
    return token
