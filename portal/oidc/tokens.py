"""Codes, access tokens and refresh tokens. Each is a sealed note that names its grant."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple
from uuid import UUID

from authlib.oauth2.rfc6749 import TokenMixin

from portal.accounts.users import User, get_user
from portal.companies.access import access_of, get_company
from portal.companies.members.memberships import find_membership
from portal.core import clock
from portal.core.db.session import db
from portal.core.phones import is_a_number
from portal.core.signing import seal, unseal
from portal.oidc.grants import find_grant
from portal.oidc.models import App, Grant

TOKEN_LIFETIME = timedelta(minutes=5)
CLAIMS = (
    *("sub", "name", "phone_number", "phone_number_verified", "org_id", "org_name"),
    *("roles", "permissions", "office_id", "external_id"),
)

Kind = Literal["code", "access_token", "refresh_token"]


class Subject(NamedTuple):
    """Authlib's user. What is said of a person depends on whose app asks."""

    user: User
    app: App | None = None
    grant: Grant | None = None

    def claims(self, scope: str) -> dict[str, Any]:
        """The person's claims as of now, in the app's company alone. Empty ones are left out."""
        claims: dict[str, Any] = {"sub": str(self.user.id)}
        if "profile" in scope.split():
            claims["name"] = self.user.name
        if "phone" in scope.split() and is_a_number(self.user.phone_number):
            claims |= {"phone_number": self.user.phone_number, "phone_number_verified": True}
        if self.app and (membership := find_membership(self.app.company_id, self.user.id)):
            held = access_of(self.user.id, get_company(self.app.company_id))
            claims |= {
                "org_id": str(held.company.id),
                "org_name": held.company.name,
                "roles": [role.code for role in held.roles],
                "permissions": sorted(held.permissions),
                "office_id": membership.office_id and str(membership.office_id),
                "external_id": membership.external_id,
            }
        return {name: value for name, value in claims.items() if value is not None}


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
