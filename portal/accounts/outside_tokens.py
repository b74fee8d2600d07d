"""JWTs of an outside issuer, checked against the keys that it publishes."""

import math
import time
from contextlib import suppress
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
    keys = _issuer_keys(settings.jwks_url)
    key = keys.key_for(jwt.get_unverified_header(token).get("kid"))
    return jwt.decode(
        token,
        key.key,
        keys.algorithms_of(key),
        {"require": ["exp", "sub"]},
        issuer=settings.jwt_issuer,
        audience=settings.jwt_audience,
        leeway=_CLOCK_SKEW,
    )


class _IssuerKeys(jwt.PyJWKClient):
    """Fetches the keys again when they grow old, and when a token names an unknown one."""

    _failed_at = -math.inf
    _for_any_algorithm: frozenset[str | None] = frozenset()  # by key id

    def algorithms_of(self, key: jwt.PyJWK) -> list[str]:
        """Many issuers name no algorithm for an RSA key, which then reads as RS256."""
        if key.key_type == "RSA" and key.key_id in self._for_any_algorithm:
            return [name for name in ALGORITHMS if name.startswith(("RS", "PS"))]
        return [name for name in ALGORITHMS if name == key.algorithm_name]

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
            published = super().fetch_data()
        except (jwt.PyJWTError, OSError, ValueError) as error:
            self._failed_at = time.monotonic()
            log.warning("jwks.unavailable", error=str(error))
            raise Unavailable from None
        with suppress(TypeError, KeyError, AttributeError):  # the library will say what is wrong
            keys = published["keys"]
            self._for_any_algorithm = frozenset(key.get("kid") for key in keys if "alg" not in key)
        return published


@cache
def _issuer_keys(url: str) -> _IssuerKeys:
    return _IssuerKeys(
        url,
        lifespan=_KEYS_KEPT_SECONDS,
        timeout=_FETCH_TIMEOUT_SECONDS,
        cooldown_duration=_BETWEEN_FETCHES_SECONDS,
    )
