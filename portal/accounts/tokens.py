"""JWTs. They say who is calling; what the caller may do is read on each request."""

import time
from collections.abc import Mapping
from datetime import timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

import jwt
from sqlalchemy import select

from portal.accounts.outside_tokens import ALGORITHMS, outside_claims
from portal.accounts.users import User
from portal.core import clock
from portal.core.database import db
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


def issue_token(user: User, company_id: UUID | None) -> str:
    claims = {
        "iss": _ISSUER,
        "sub": str(user.id),
        "exp": clock.now() + TOKEN_LIFETIME,
        "epoch": user.token_epoch,
    }
    if company_id:
        claims["tenant_id"] = str(company_id)
    return jwt.encode(claims, keyed_hash("jwt"), _ALGORITHM)


class Claim(NamedTuple):
    """What a genuine token says. It holds while its epoch is the account's."""

    bearer: Bearer
    epoch: int | None  # an outside issuer knows of none

    def confirm(self, account_epoch: int | None) -> Bearer:
        if account_epoch is None or self.epoch not in (None, account_epoch):
            raise Unauthorized
        return self.bearer


def read_token(token: str) -> Bearer:
    claim = claim_of(token)
    epoch = db.session.scalar(select(User.token_epoch).where(User.id == claim.bearer.user_id))
    return claim.confirm(epoch)


def claim_of(token: str) -> Claim:
    try:
        if _is_outside(token):
            bearer, epoch = _bearer(outside_claims(token)), None
        else:
            bearer, epoch, expires_at = _verified(token, keyed_hash("jwt"))
            if expires_at <= time.time():
                raise Unauthorized
    except (jwt.PyJWTError, ValueError):
        raise Unauthorized from None
    return Claim(bearer, epoch)


def _is_outside(token: str) -> bool:
    has_issuer = bool(current_settings().jwks_url)
    return has_issuer and jwt.get_unverified_header(token).get("alg") in ALGORITHMS


@lru_cache(maxsize=10_000)  # a client sends one token for an hour
def _verified(token: str, key: bytes) -> tuple[Bearer, int, float]:
    claims = jwt.decode(
        token, key, [_ALGORITHM], {"require": ["exp", "sub", "epoch"]}, issuer=_ISSUER
    )
    return _bearer(claims), claims["epoch"], claims["exp"]


def _bearer(claims: Mapping[str, Any]) -> Bearer:
    company_id = claims.get("tenant_id")
    return Bearer(UUID(claims["sub"]), None if company_id is None else UUID(str(company_id)))
