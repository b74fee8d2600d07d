"""An app, a person's consent to it, and each sign-in."""

import enum
import hmac
from datetime import datetime
from typing import Any
from uuid import UUID

from authlib.oauth2.rfc6749 import AuthorizationCodeMixin, ClientMixin
from sqlalchemy import ForeignKey, Index, Text
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.secrets import hash_of
from portal.core.db.session import Model, references
from portal.integrations.webhooks.models import SCHEMA

SCOPES = ("openid", "profile", "email", "phone", "offline_access")
AUTH_METHODS = ["client_secret_basic", "client_secret_post"]


class EmailClaim(enum.StrEnum):
    FIXED = "Fixed"  # made from `sub`
    MEMBER = "Member"  # the member's own, once an owner has approved it


class Mistake(enum.StrEnum):
    """What was wrong with an app's request."""

    REDIRECT = "Redirect"
    LOGOUT_REDIRECT = "LogoutRedirect"
    NO_PKCE = "NoPkce"
    WRONG_PKCE = "WrongPkce"
    SCOPE = "Scope"
    FLOW = "Flow"
    SECRET = "Secret"
    CODE = "Code"
    REUSE = "Reuse"
    OTHER = "Other"


class App(Model, ClientMixin):
    __tablename__ = "apps"
    __table_args__ = (SCHEMA,)

    id: Mapped[UUID] = mapped_column(primary_key=True)
    company_id: Mapped[UUID] = mapped_column(references("companies"), index=True)
    name: Mapped[str]
    redirect_uris: Mapped[list[str]] = mapped_column(ARRAY(Text))
    home_url: Mapped[str]
    backchannel_logout_uri: Mapped[str | None]
    post_logout_redirect_uris: Mapped[list[str]] = mapped_column(ARRAY(Text), server_default="{}")
    require_pkce: Mapped[bool] = mapped_column(server_default="true")  # unless it sends a nonce
    email_claim: Mapped[EmailClaim] = mapped_column(server_default="Fixed")
    secret_hash: Mapped[bytes] = mapped_column(unique=True)
    secret_made_at: Mapped[datetime]
    free_at: Mapped[datetime]  # until then a worker is calling it, or it rests after a failure
    created_at: Mapped[datetime]
    deleted_at: Mapped[datetime | None]  # the row stays, as its logouts are still to be sent

    # How it is doing, for its page.
    last_sign_in_at: Mapped[datetime | None]
    last_refresh_at: Mapped[datetime | None]
    last_mistake: Mapped[Mistake | None]
    last_mistake_detail: Mapped[str | None]  # an address that it sent, or the protocol's own words
    last_mistake_at: Mapped[datetime | None]

    # What Authlib asks of a client.

    @property
    def client_metadata(self) -> dict[str, Any]:
        usual = [self.home_url, f"{self.home_url}/", *self.redirect_uris]
        return {"post_logout_redirect_uris": usual + self.post_logout_redirect_uris}

    def get_client_id(self) -> str:
        return str(self.id)

    def get_default_redirect_uri(self) -> None:
        return None

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return redirect_uri in self.redirect_uris

    def get_allowed_scope(self, scope: str | None) -> str | None:
        return scope if "openid" in (scope or "").split() else None

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(hash_of(client_secret), self.secret_hash)

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return method in AUTH_METHODS

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in {"authorization_code", "refresh_token"}


class Consent(Model):
    __tablename__ = "app_consents"
    __table_args__ = (SCHEMA,)

    user_id: Mapped[UUID] = mapped_column(references("users"), primary_key=True)
    app_id: Mapped[UUID] = mapped_column(ForeignKey(App.id), primary_key=True)
    scopes: Mapped[list[str]] = mapped_column(ARRAY(Text))
    given_at: Mapped[datetime]


class Grant(Model, AuthorizationCodeMixin):
    """One sign-in. Its code and all its tokens only name this row, so deleting it ends them."""

    __tablename__ = "app_grants"
    __table_args__ = (Index(None, "user_id", "app_id"), SCHEMA)

    id: Mapped[UUID] = mapped_column(primary_key=True)  # the `sid` claim
    app_id: Mapped[UUID] = mapped_column(ForeignKey(App.id), index=True)
    user_id: Mapped[UUID] = mapped_column(references("users"))
    token_epoch: Mapped[int]  # the account's, at the time
    session_id: Mapped[UUID]  # of the browser that it was made in
    authenticated_at: Mapped[datetime]
    scope: Mapped[str]
    redirect_uri: Mapped[str]
    code_challenge: Mapped[str | None]
    nonce: Mapped[str | None]
    generation: Mapped[int]  # 0 while the code is unused; then the refresh token that is in force
    recent_answers: Mapped[dict[str, str] | None] = mapped_column(JSONB)  # see `refreshes`
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime]

    # What Authlib asks of a code.

    code_challenge_method = "S256"

    def get_redirect_uri(self) -> str:
        return self.redirect_uri

    def get_scope(self) -> str:
        return self.scope

    def get_nonce(self) -> str | None:
        return self.nonce

    def get_auth_time(self) -> int:
        return int(self.authenticated_at.timestamp())

    def get_acr(self) -> None:
        return None

    def get_amr(self) -> None:
        return None


class Logout(Model):
    """A sign-in has ended, and its app has not been told yet."""

    __tablename__ = "app_logouts"
    __table_args__ = (Index(None, "app_id", "due_at"), SCHEMA)

    grant_id: Mapped[UUID] = mapped_column(primary_key=True)
    app_id: Mapped[UUID] = mapped_column(ForeignKey(App.id))
    user_id: Mapped[UUID] = mapped_column(references("users"))
    attempts: Mapped[int] = mapped_column(server_default="0")
    due_at: Mapped[datetime | None]  # none once the portal has given up, until an owner has seen it
    http_status: Mapped[int | None]
    failure: Mapped[str | None]  # why there was no answer
