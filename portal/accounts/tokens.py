"""JWTs. They say who is calling; what the caller may do is read on each request."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

import jwt

from portal.accounts.outside_tokens import (
    ALGORITHMS,
    TokenFault,
    TokenRefused,
    outside_claims,
    subject_of,
)
from portal.accounts.sessions import Proof, Proven
from portal.accounts.users import User
from portal.core import clock
from portal.core.errors import Unauthorized
from portal.core.signing import keyed_hash
from portal.settings import current_settings

TOKEN_LIFETIME = timedelta(hours=1)
_ISSUER = "agent-portal"
_ALGORITHM = "HS256"


class Bearer(NamedTuple):
    user_id: UUID
    company_id: UUID | None
    is_api_key: bool = False
    proven: Proven | None = None


def issue_token(user: User, company_id: UUID | None, proven: Proven | None = None) -> str:
    """Makes a token. One that is not `proven` is the operator's doing."""
    by, at = proven or (Proof.OPERATOR, clock.now())
    claims = {
        "iss": _ISSUER,
        "sub": str(user.id),
        "exp": clock.now() + TOKEN_LIFETIME,
        "epoch": user.token_epoch,
        "proof": by,
        "auth_time": int(at.timestamp()),
    }
    if company_id:
        claims["tenant_id"] = str(company_id)
    return jwt.encode(claims, keyed_hash("jwt"), _ALGORITHM)


class OwnToken(NamedTuple):
    """What a genuine token of the portal's says. It holds while its epoch is the account's."""

    bearer: Bearer
    epoch: int

    def confirm(self, account_epoch: int | None) -> Bearer:
        if self.epoch != account_epoch:
            raise Unauthorized
        return self.bearer


class OutsideToken(NamedTuple):
    """What a genuine outside token says. It holds if it is later than the last sign-out."""

    bearer: Bearer
    claims: Mapping[str, Any]

    def confirm(self, signed_out_at: datetime | None) -> Bearer:
        if signed_out_at and "iat" not in self.claims:
            raise TokenRefused(TokenFault.NO_ISSUE_TIME, self.bearer.user_id)
        if signed_out_at and float(self.claims["iat"]) < signed_out_at.timestamp():
            raise TokenRefused(TokenFault.SIGNED_OUT, self.bearer.user_id)
        return self.bearer


def read_token(token: str) -> OwnToken | OutsideToken:
    try:
        if _is_outside(token):
            return _read_outside(token)
        bearer, epoch, expires_at = _verified(token, keyed_hash("jwt"))
    except (jwt.PyJWTError, ValueError):
        if _names_the_outside_issuer(token):
            raise TokenRefused(TokenFault.WRONG_ALGORITHM) from None
        raise Unauthorized from None
    if expires_at <= time.time() or _was_issued_ahead(expires_at):
        raise Unauthorized
    return OwnToken(bearer, epoch)


def _read_outside(token: str) -> OutsideToken:
    claims = outside_claims(token)
    user_id = subject_of(claims)
    try:
        return OutsideToken(
            _bearer(claims)._replace(proven=Proven(Proof.PLATFORM, clock.now())), claims
        )
    except ValueError:
        raise TokenRefused(TokenFault.BAD_TENANT, user_id) from None


def _names_the_outside_issuer(token: str) -> bool:
    with suppress(jwt.PyJWTError, ValueError):
        issuer = jwt.decode(token, options={"verify_signature": False}).get("iss")
        return bool(issuer and issuer == current_settings().jwt_issuer)
    return False


def _was_issued_ahead(expires_at: float) -> bool:
    """Whether the token was issued in the future, as it seems after the clock steps back.

    PyJWT reads the system's clock, so the time is compared with both clocks.
    """
    issued_at = expires_at - TOKEN_LIFETIME.total_seconds()
    return issued_at > max(time.time(), clock.horizon().timestamp())


def _is_outside(token: str) -> bool:
    has_issuer = bool(current_settings().jwks_url)
    return has_issuer and jwt.get_unverified_header(token).get("alg") in ALGORITHMS


@lru_cache(maxsize=10_000)  # a client sends one token for an hour
def _verified(token: str, key: bytes) -> tuple[Bearer, int, float]:
    claims = jwt.decode(
        token, key, [_ALGORITHM], {"require": ["exp", "sub", "epoch"]}, issuer=_ISSUER
    )
    proven = claims.get("proof") and Proven(
        Proof(claims["proof"]), datetime.fromtimestamp(claims["auth_time"], UTC)
    )
    return _bearer(claims)._replace(proven=proven), claims["epoch"], claims["exp"]


def _bearer(claims: Mapping[str, Any]) -> Bearer:
    company_id = claims.get("tenant_id")
    return Bearer(UUID(claims["sub"]), None if company_id is None else UUID(str(company_id)))
