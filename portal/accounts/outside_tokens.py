"""JWTs of an outside issuer, checked against the keys that it publishes."""

import enum
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Any
from uuid import UUID

import jwt
import structlog

from portal.core.errors import Unauthorized, Unavailable
from portal.settings import current_settings

# No HMAC: its "key" would be the issuer's public one, which everybody has.
ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
ALGORITHMS.append("EdDSA")

_KEYS_KEPT_SECONDS = 300
_BETWEEN_FETCHES_SECONDS = 2  # made-up key ids must not turn us on the issuer
_FETCH_TIMEOUT_SECONDS = 2
_CLOCK_SKEW = timedelta(seconds=5)

log = structlog.get_logger()


class TokenFault(enum.Enum):
    """Why an outside token is refused. The words are for a programmer, and quote nothing of it."""

    MALFORMED = "the token or one of its claims is malformed"
    WRONG_ALGORITHM = "the algorithm is not one that the issuer's key is for"
    UNKNOWN_KEY = "the issuer publishes no such key"
    BAD_SIGNATURE = "the signature does not match"
    MISSING_CLAIM = "exp, sub, iss and aud are required"
    EXPIRED = "the token has expired"
    NOT_YET_VALID = "nbf or iat is in the future"
    WRONG_ISSUER = "iss is not the issuer that the portal trusts"
    WRONG_AUDIENCE = "aud does not hold the portal's audience"
    BAD_SUBJECT = "sub is not a UUID"
    BAD_TENANT = "tenant_id is not a UUID"
    UNKNOWN_USER = "no user has this sub, and there is no verified phone_number to make one with"
    PHONE_TAKEN = "another account has this phone_number"
    ERASED_USER = "this user has been erased, or merged into another"
    SIGNED_OUT = "the token was issued before a sign-out everywhere or a change of phone"
    NO_ISSUE_TIME = "the user has been signed out everywhere, so their tokens need iat"


class TokenRefused(Unauthorized):
    def __init__(self, fault: TokenFault, user_id: UUID | None = None) -> None:
        self.fault, self.user_id = fault, user_id

    def headers(self) -> dict[str, str]:
        why = f"{self.fault.name.lower()}: {self.fault.value}"
        return {"WWW-Authenticate": f'Bearer error="invalid_token", error_description="{why}"'}

    def log(self, event: str) -> None:
        log.warning(event, reason=self.fault.name.lower(), user_id=self.user_id)


_FAULTS: dict[type[Exception], TokenFault] = {
    jwt.InvalidAlgorithmError: TokenFault.WRONG_ALGORITHM,
    jwt.PyJWKClientError: TokenFault.UNKNOWN_KEY,
    jwt.InvalidSignatureError: TokenFault.BAD_SIGNATURE,
    jwt.MissingRequiredClaimError: TokenFault.MISSING_CLAIM,
    jwt.ExpiredSignatureError: TokenFault.EXPIRED,
    jwt.ImmatureSignatureError: TokenFault.NOT_YET_VALID,
    jwt.InvalidIssuerError: TokenFault.WRONG_ISSUER,
    jwt.InvalidAudienceError: TokenFault.WRONG_AUDIENCE,
    jwt.exceptions.InvalidSubjectError: TokenFault.BAD_SUBJECT,
}


def outside_claims(token: str) -> dict[str, Any]:
    """Raises TokenRefused for a bad token, and Unavailable when it cannot be told."""
    try:
        return _decoded(token)
    except (jwt.PyJWTError, ValueError) as error:
        raise TokenRefused(_FAULTS.get(type(error), TokenFault.MALFORMED)) from None


def subject_of(claims: Mapping[str, Any]) -> UUID:
    with suppress(ValueError):
        if isinstance(claims["sub"], str) and (user_id := UUID(claims["sub"])).int:
            return user_id
    raise TokenRefused(TokenFault.BAD_SUBJECT)


def _decoded(token: str) -> dict[str, Any]:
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
        """The algorithms that the key may sign with. Many issuers name none for an RSA key."""
        if key.key_type == "RSA" and key.key_id in self._for_any_algorithm:
            return [name for name in ALGORITHMS if name.startswith(("RS", "PS"))]
        return [name for name in ALGORITHMS if name == key.algorithm_name]

    def key_for(self, key_id: str | None) -> jwt.PyJWK:
        if key_id is not None:
            return self.get_signing_key(key_id)
        keys = [key for key in self.get_jwk_set().keys if key.public_key_use in {"sig", None}]
        if len(keys) != 1:
            raise jwt.PyJWKClientError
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
