"""Keys with which a program acts as the member who made them, in that one company."""

import hashlib
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.tokens import Bearer
from portal.companies.access import Access, Actor, Lock, access_of_each, authorize_integrations
from portal.companies.events import Cause, IntegrationChanged
from portal.core import clock, statements
from portal.core.database import Model, db, is_one_of, references, transaction
from portal.core.documents import Name, Request
from portal.core.errors import InvalidInput, Refusal, Unauthorized
from portal.core.events import Change, record
from portal.core.i18n import N_, gettext
from portal.core.signing import keyed_hash

KEY_PREFIX = "apk_"
MAX_KEYS = 20

_HINT_LENGTH = len(KEY_PREFIX) + 6
_DOUBLE_TAP_WINDOW = timedelta(seconds=30)
_LAST_USE_PRECISION = timedelta(minutes=1)  # or every request would write


class KeyNotFound(Refusal):
    code = "IDENTITY_API_KEY_NOT_FOUND"
    status = 404
    message = N_("API key not found")


class KeyAlreadyShown(Refusal):
    code = "IDENTITY_API_KEY_SHOWN"
    status = 409
    message = N_("A key is shown only once. If you did not save it, revoke it and make another")


class ApiKey(Model):
    __tablename__ = "api_keys"

    id: Mapped[UUID] = mapped_column(primary_key=True)
    company_id: Mapped[UUID] = mapped_column(references("companies"), index=True)
    user_id: Mapped[UUID] = mapped_column(references("users"))
    name: Mapped[str]
    hint: Mapped[str]  # how the key begins
    secret_hash: Mapped[bytes] = mapped_column(unique=True)
    created_at: Mapped[datetime]
    last_used_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


_IS_LIVE = ApiKey.revoked_at.is_(None)
_BY_HASH = """
SELECT id, user_id, company_id, last_used_at FROM identity.api_keys
WHERE secret_hash = %(hash)s AND revoked_at IS NULL
"""


class KeyRequest(Request):
    name: Name
    form_id: UUID


class NewKey(NamedTuple):
    key: ApiKey
    secret: str


def create_key(actor: Actor, fields: object) -> NewKey:
    """The secret follows from the form's id, which is not stored.

    A browser shows only the answer to the second of two taps, so both must give the same key.
    """
    authorize_integrations(actor, Lock.EXCLUSIVE)
    request, now = KeyRequest.read(fields), clock.now()
    secret = KEY_PREFIX + keyed_hash("api key", str(actor), str(request.form_id)).hex()[:48]
    if earlier := db.session.scalar(select(ApiKey).where(ApiKey.secret_hash == _hash(secret))):
        if earlier.revoked_at or now > earlier.created_at + _DOUBLE_TAP_WINDOW:
            raise KeyAlreadyShown
        return NewKey(earlier, secret)

    live = select(func.count()).where(ApiKey.company_id == actor.company_id, _IS_LIVE)
    if db.session.scalars(live).one() >= MAX_KEYS:
        too_many = gettext("A company can have %(limit)d keys. Revoke one first", limit=MAX_KEYS)
        raise InvalidInput.at("name", too_many)
    key = ApiKey(
        id=uuid4(),
        company_id=actor.company_id,
        user_id=actor.user_id,
        name=request.name,
        hint=secret[:_HINT_LENGTH],
        secret_hash=_hash(secret),
        created_at=now,
    )
    db.session.add(key)
    _record(key, actor.user_id, Cause.KEY_CREATED)
    return NewKey(key, secret)


def revoke_key(actor: Actor, key_id: UUID) -> ApiKey:
    authorize_integrations(actor, Lock.EXCLUSIVE)
    key = db.session.get(ApiKey, key_id)
    if key is None or key.company_id != actor.company_id:
        raise KeyNotFound
    _revoke(ApiKey.id == key_id, actor.user_id)
    return key


def revoke_keys_of(member: Actor, actor_id: UUID | None) -> None:
    revoke_keys_of_each(member.company_id, [member.user_id], actor_id)


def revoke_keys_of_each(company_id: UUID, makers: Collection[UUID], actor_id: UUID | None) -> None:
    """A step of taking people's access away. The company is locked."""
    _revoke((ApiKey.company_id == company_id) & is_one_of(ApiKey.user_id, makers), actor_id)


def live_keys(access: Access) -> list[ApiKey]:
    query = select(ApiKey).where(ApiKey.company_id == access.company.id, _IS_LIVE)
    return list(db.session.scalars(query.order_by(ApiKey.created_at.desc())))


def keys_without_the_feed(access: Access) -> list[ApiKey]:
    """Their makers may still invite, but no longer manage integrations."""
    keys = live_keys(access)
    makers = access_of_each({key.user_id for key in keys}, access.company)
    return [key for key in keys if not makers[key.user_id].has_integrations]


def read_key(secret: str) -> Bearer:
    """The first thing that a request does. It commits the last use: a refused call is one too."""
    for key_id, user_id, company_id, last_used_at in statements.run(_BY_HASH, hash=_hash(secret)):
        now = clock.now()
        if last_used_at is None or last_used_at < now - _LAST_USE_PRECISION:
            with transaction():
                db.session.execute(
                    update(ApiKey).where(ApiKey.id == key_id).values(last_used_at=now)
                )
        return Bearer(user_id, company_id, is_api_key=True)
    raise Unauthorized


def _revoke(which: ColumnElement[bool], actor_id: UUID | None) -> None:
    revoked = update(ApiKey).where(which, _IS_LIVE).values(revoked_at=clock.now())
    for key in db.session.scalars(revoked.returning(ApiKey)).all():
        _record(key, actor_id, Cause.KEY_REVOKED)


def _record(key: ApiKey, actor_id: UUID | None, cause: Cause) -> None:
    payload = IntegrationChanged(company_id=key.company_id, name=key.name)
    record(Change(key.id, payload, actor_id, cause))


def _hash(secret: str) -> bytes:
    """Unkeyed, so keys outlive a change of the portal's own key. They are too long to guess."""
    return hashlib.sha256(secret.encode()).digest()
