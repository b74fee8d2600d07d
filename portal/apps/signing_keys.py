"""The keys that sign ID and logout tokens. They are stored sealed with the portal's secret key."""

from datetime import datetime
from functools import lru_cache

from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import KeySet, RSAKey
from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Mapped, mapped_column

from portal.apps.grants import IDLE_LIFETIME
from portal.core import clock
from portal.core.database import Model, db, take_turns
from portal.core.signing import seal, unseal
from portal.integrations.webhooks.models import SCHEMA

ALGORITHM = "RS256"
PUBLISHED_AFTER_RETIRING = IDLE_LIFETIME  # an app shows its last ID token when it signs someone out

_PURPOSE = "signing key"


class SigningKey(Model):
    __tablename__ = "signing_keys"
    __table_args__ = (SCHEMA,)

    id: Mapped[str] = mapped_column(primary_key=True)
    sealed_pem: Mapped[str]
    created_at: Mapped[datetime]
    retired_at: Mapped[datetime | None]


def signing_key() -> RSAKey:
    """Made at first need, and again if the portal's secret key has changed."""
    if current := _keys(SigningKey.retired_at.is_(None)):
        return current[0]
    take_turns(_PURPOSE)
    return next(iter(_keys(SigningKey.retired_at.is_(None))), None) or rotate_key()


def published_keys() -> KeySet:
    retired = _keys(SigningKey.retired_at > clock.now() - PUBLISHED_AFTER_RETIRING)
    return KeySet([signing_key(), *retired])


def is_signed_here(token: str) -> bool:
    """Ask before Authlib reads a token from outside: a malformed one can make it crash."""
    keys = published_keys()
    try:
        jws.deserialize_compact(token, keys, [ALGORITHM])
    except (JoseError, ValueError, TypeError, AttributeError):
        return False
    return True


def rotate_key(*, withdraw_earlier: bool = False) -> RSAKey:
    """Earlier keys stay published, so what they signed still verifies, unless one has leaked."""
    take_turns(_PURPOSE)
    now, pem = clock.now(), RSAKey.generate_key(2048).as_pem(private=True).decode()
    if withdraw_earlier:
        db.session.execute(delete(SigningKey))
    db.session.execute(
        update(SigningKey).where(SigningKey.retired_at.is_(None)).values(retired_at=now)
    )
    key = _imported(pem)
    db.session.add(SigningKey(id=key.kid, sealed_pem=seal(_PURPOSE, pem), created_at=now))
    return key


def _keys(which: ColumnElement[bool]) -> list[RSAKey]:
    sealed = db.session.scalars(select(SigningKey.sealed_pem).where(which))
    return [_imported(pem) for each in sealed if (pem := unseal(_PURPOSE, each))]


@lru_cache(maxsize=64)  # checking a private key takes far longer than signing with it
def _imported(pem: str) -> RSAKey:
    key = RSAKey.import_key(pem, {"use": "sig", "alg": ALGORITHM})
    key.ensure_kid()
    return key
