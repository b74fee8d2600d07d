"""JWTs of an outside issuer, checked against the keys that it publishes."""

import math
import time
from datetime import timedelta
from functools import cache
from typing import Any

import jwt
import structlog

from portal.core.errors import Unavailable
from portal.settings import current_settings

# No HMAC: its "key" would be the issuer's public one, which everybody has.
ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
ALGORITHMS.append("EdDSA")

_KEYS_KEPT_SECONDS = 300
_BETWEEN_FETCHES_SECONDS = 2  # made-up key ids must not turn us on the issuer
_FETCH_TIMEOUT_SECONDS = 2
_CLOCK_SKEW = timedelta(seconds=5)

log = structlog.get_logger()


def outside_claims(token: str) -> dict[str, Any]:
    """Raises PyJWTError for a bad token, and Unavailable when it cannot be told."""
    settings = current_settings()
    key = _issuer_keys(settings.jwks_url).key_for(jwt.get_unverified_header(token).get("kid"))
    return jwt.decode(
        token,
        key.key,
        _algorithms_of(key),
        {"require": ["exp", "sub"]},
        issuer=settings.jwt_issuer,
        audience=settings.jwt_audience,
        leeway=_CLOCK_SKEW,
    )


def _algorithms_of(key: jwt.PyJWK) -> list[str]:
    """Many issuers name no algorithm for an RSA key, which then reads as RS256."""
    if key.key_type == "RSA" and "alg" not in key._jwk_data:
        return [name for name in ALGORITHMS if name.startswith(("RS", "PS"))]
    return [name for name in ALGORITHMS if name == key.algorithm_name]


class _IssuerKeys(jwt.PyJWKClient):
    """Fetches the keys again when they grow old, and when a token names an unknown one."""

    _failed_at = -math.inf

    def key_for(self, key_id: str | None) -> jwt.PyJWK:
        if key_id is not None:
            return self.get_signing_key(key_id)
        keys = [key for key in self.get_jwk_set().keys if key.public_key_use in {"sig", None}]
        if len(keys) != 1:
            raise jwt.InvalidTokenError
        return keys[0]

    def fetch_data(self) -> Any:
        if time.monotonic() < self._failed_at + _BETWEEN_FETCHES_SECONDS:
            raise Unavailable  # at once, or every request would queue behind a dead issuer
        try:
            return super().fetch_data()
        except (jwt.PyJWTError, OSError, ValueError) as error:
            self._failed_at = time.monotonic()
            log.warning("jwks.unavailable", error=str(error))
            raise Unavailable from None


@cache
def _issuer_keys(url: str) -> _IssuerKeys:
    return _IssuerKeys(
        url,
        lifespan=_KEYS_KEPT_SECONDS,
        timeout=_FETCH_TIMEOUT_SECONDS,
        cooldown_duration=_BETWEEN_FETCHES_SECONDS,
    )
