"""Codes, access tokens and refresh tokens. Each is a sealed note that names its grant."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple
from uuid import UUID

from authlib.oauth2.rfc6749 import TokenMixin

from portal.accounts.users import User, get_user
from portal.core import clock
from portal.core.db.session import db
from portal.core.signing import seal, unseal
from portal.oidc.claims import claims_of
from portal.oidc.grants import find_grant
from portal.oidc.models import App, Grant

TOKEN_LIFETIME = timedelta(minutes=5)

Kind = Literal["code", "access_token", "refresh_token"]


class Subject(NamedTuple):
    """Authlib's user. What is said of a person depends on whose app asks."""

    user: User
    app: App | None = None
    grant: Grant | None = None

    def claims(self, scope: str) -> dict[str, Any]:
        if self.app is None:  # Authlib is only comparing an `id_token_hint`
            return {"sub": str(self.user.id)}
        return claims_of(self.user, self.app, scope.split())


@dataclass(frozen=True)
class Token(TokenMixin):
    grant: Grant
    generation: int
    scope: str
    issued_at: float

    @property
    def is_the_latest(self) -> bool:
        return self.generation == self.grant.generation

    # What Authlib asks of a token.

    def check_client(self, client: App) -> bool:
        return client.id == self.grant.app_id

    def get_scope(self) -> str:
        return self.scope

    def is_expired(self) -> bool:
        return not clock.is_recent(datetime.fromtimestamp(self.issued_at, UTC), TOKEN_LIFETIME)

    def is_revoked(self) -> bool:
        return False  # it would have no grant

    def get_client(self) -> App:
        return db.session.get_one(App, self.grant.app_id)

    def get_user(self) -> Subject:
        return subject_of(self.grant)


def subject_of(grant: Grant) -> Subject:
    return Subject(get_user(grant.user_id), db.session.get_one(App, grant.app_id), grant)


def write_token(kind: Kind, grant: Grant, scope: str | None = None) -> str:
    note = [grant.id.hex, grant.generation, scope or grant.scope, clock.now().timestamp()]
    return seal(f"app {kind}", json.dumps(note))


def read_token(kind: Kind, written: str) -> Token | None:
    """Reads a token whose grant holds. For a code or a refresh token, it locks the grant."""
    if note := unseal(f"app {kind}", written):
        grant_id, *rest = json.loads(note)
        if grant := find_grant(UUID(grant_id), lock=kind != "access_token"):
            return Token(grant, *rest)
    return None
