"""The keys that sign ID and logout tokens. They are stored sealed with the portal's secret key."""

from datetime import datetime, timedelta
from functools import lru_cache

from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import KeySet, RSAKey
from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db import schema
from portal.core.db.key_check import WrongSecretKey, key_check, stored_key_check
from portal.core.db.session import Model, advisory_lock, db
from portal.core.signing import seal, unseal
from portal.integrations.webhooks.models import SCHEMA
from portal.oidc.grants import IDLE_LIFETIME

ALGORITHM = "RS256"
PUBLISHED_BEFORE_SIGNING = timedelta(hours=2)  # some apps keep the keys for an hour, come what may
PUBLISHED_AFTER_RETIRING = IDLE_LIFETIME  # an app shows its last ID token when it signs someone out

_PURPOSE = "signing key"


class SigningKey(Model):
    __tablename__ = "signing_keys"
    __table_args__ = (SCHEMA,)

    id: Mapped[str] = mapped_column(primary_key=True)
    sealed_pem: Mapped[str]
    created_at: Mapped[datetime]
    retired_at: Mapped[datetime | None]  # when the next takes over, which may be still to come


def signing_key() -> RSAKey:
    """The current key, made at first need. One that does not unseal is an error, never replaced."""
    if (sealed := _sealed_current_key()) is None:
        advisory_lock(_PURPOSE)
        if (sealed := _sealed_current_key()) is None:
            return rotate_key()
    if (pem := unseal(_PURPOSE, sealed)) is None:
        raise WrongSecretKey
    return _imported(pem)


def published_keys() -> KeySet:
    """The current key, the next and the recent ones, less any retired one that does not unseal.

    Earlier releases left such ones behind.
    """
    current, since = signing_key(), clock.now() - PUBLISHED_AFTER_RETIRING
    sealed = db.session.scalars(select(SigningKey.sealed_pem).where(_signs_after(since)))
    keys = [_imported(pem) for each in sealed if (pem := unseal(_PURPOSE, each))]
    return KeySet([current, *(key for key in keys if key.kid != current.kid)])


def is_signed_here(token: str) -> bool:
    """Whether a published key signed the token. Ask first: a malformed one can crash Authlib."""
    keys = published_keys()
    try:
        jws.deserialize_compact(token, keys, [ALGORITHM])
    except (JoseError, ValueError, TypeError, AttributeError):
        return False
    return True


def rotate_key(*, withdraw_earlier: bool = False) -> RSAKey:
    """Makes the next key, which signs once apps have it, or at once if the rest are withdrawn."""
    advisory_lock(_PURPOSE)
    if stored_key_check() not in (None, key_check()):  # it has been changed under this process
        raise WrongSecretKey
    now, pem = clock.now(), RSAKey.generate_key(2048).as_pem(private=True).decode()
    if withdraw_earlier:
        db.session.execute(delete(SigningKey))
    latest = update(SigningKey).where(SigningKey.retired_at.is_(None))
    db.session.execute(latest.values(retired_at=now + PUBLISHED_BEFORE_SIGNING))
    key = _imported(pem)
    db.session.add(SigningKey(id=key.kid, sealed_pem=seal(_PURPOSE, pem), created_at=now))
    return key


def opens_current_key() -> bool:
    """Whether this process's secret key unseals the signing key, or there is none yet."""
    sealed = _sealed_current_key() if schema.has_table(SigningKey) else None
    return sealed is None or unseal(_PURPOSE, sealed) is not None


def _sealed_current_key() -> str | None:
    in_turn = select(SigningKey.sealed_pem).order_by(SigningKey.retired_at.asc().nulls_last())
    return db.session.scalar(in_turn.where(_signs_after(clock.now())).limit(1))


def _signs_after(moment: datetime) -> ColumnElement[bool]:
    return SigningKey.retired_at.is_(None) | (SigningKey.retired_at > moment)


@lru_cache(maxsize=64)  # checking a private key takes far longer than signing with it
def _imported(pem: str) -> RSAKey:
    key = RSAKey.import_key(pem, {"use": "sig", "alg": ALGORITHM})
    key.ensure_kid()
    return key
