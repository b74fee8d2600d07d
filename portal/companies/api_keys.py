"""Keys for programs. A company's key has scopes and outlives its maker; a member's acts as them."""

import enum
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Annotated, NamedTuple
from uuid import UUID, uuid4

from pydantic import AfterValidator, AwareDatetime, Field
from sqlalchemy import ColumnElement, Select, Text, func, select, update
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.tokens import Bearer
from portal.companies.access import Access, Actor
from portal.companies.access_checks import access_of_each, authorize_integrations
from portal.companies.built_once import built_once
from portal.companies.events import Cause, IntegrationChanged
from portal.companies.locks import Lock
from portal.companies.secrets import hash_of, is_second_tap, secret_from_form
from portal.core import clock
from portal.core.db import statements
from portal.core.db.session import Model, db, is_one_of, references, transaction
from portal.core.documents import Name, Request
from portal.core.errors import Forbidden, InvalidInput, Refusal, Unauthorized
from portal.core.events.log import Change, record
from portal.core.i18n import N_, gettext

KEY_PREFIX = "apk_"
HOOK_SCOPE = "inbound-hook"  # of the key behind an inbound hook. It opens no route of the API
MAX_KEYS = 20

_HINT_LENGTH = len(KEY_PREFIX) + 6
_LONGEST_LIFE = timedelta(days=36525)
_LAST_USE_PRECISION = timedelta(minutes=1)  # or every request would write


class KeyNotFound(Refusal):
    code = "IDENTITY_API_KEY_NOT_FOUND"
    status = 404
    message = N_("API key not found")


class KeyAlreadyShown(Refusal):
    code = "IDENTITY_API_KEY_SHOWN"
    status = 409
    message = N_("A key is shown only once. If you did not save it, revoke it and make another")


class HookAlreadyShown(KeyAlreadyShown):
    message = N_("The address is shown only once. If you did not save it, make another hook")


class Scope(enum.StrEnum):
    READ_INVITATIONS = "invitations:read"
    WRITE_INVITATIONS = "invitations:write"
    READ_MEMBERS = "members:read"
    WRITE_MEMBERS = "members:write"
    READ_EVENTS = "events:read"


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

    # A company's key alone has these.
    scopes: Mapped[list[str] | None] = mapped_column(ARRAY(Text))
    # What its maker held, which bounds the roles it gives and takes. An owner's is unbounded.
    permissions: Mapped[list[str] | None] = mapped_column(ARRAY(Text))
    hiring_only: Mapped[bool] = mapped_column(server_default="false")
    expires_at: Mapped[datetime | None]

    @property
    def is_a_hook(self) -> bool:
        return self.scopes == [HOOK_SCOPE]

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= clock.now()


_IS_LIVE = ApiKey.revoked_at.is_(None)
_IS_A_MEMBERS = ApiKey.scopes.is_(None)
_IS_A_HOOKS = ApiKey.scopes.is_not_distinct_from([HOOK_SCOPE])
_TOO_MANY_KEYS = N_("A company can have %(limit)d keys. Revoke one first")
_TOO_MANY_HOOKS = N_("A company can have %(limit)d inbound hooks. Delete one first")
_BY_HASH = """
SELECT id, user_id, company_id, scopes, last_used_at, scopes IS NULL AND EXISTS (
    SELECT FROM identity.agent_memberships maker
    WHERE maker.user_id = key.user_id AND maker.company_id = key.company_id
        AND paused_at IS NOT NULL
)
FROM identity.api_keys key
WHERE secret_hash = %(hash)s AND revoked_at IS NULL AND coalesce(expires_at > %(now)s, true)
"""


class KeyRequest(Request):
    name: Name
    form_id: UUID


def _in_the_future(moment: datetime) -> datetime:
    if not clock.now() < moment < clock.now() + _LONGEST_LIFE:
        raise ValueError(gettext("Choose a time in the next hundred years"))
    return moment.astimezone(UTC)


class CompanyKeyRequest(Request):
    name: Name
    scopes: list[Scope] = Field(min_length=1, max_length=20)
    expires_at: Annotated[AwareDatetime, AfterValidator(_in_the_future)] | None = None


class NewKey(NamedTuple):
    key: ApiKey
    secret: str


class KeyInUse(NamedTuple):
    id: UUID
    bearer: Bearer
    scopes: list[str] | None  # none for a member's key


def create_key(actor: Actor, fields: object) -> NewKey:
    """Makes a key that acts as its maker."""
    authorize_integrations(actor, Lock.EXCLUSIVE)
    request = KeyRequest.read(fields)
    return _issue(actor, request.form_id, ApiKey(name=request.name))


def create_company_key(actor: Actor, fields: object, form_id: UUID | None = None) -> NewKey:
    maker = authorize_integrations(actor, Lock.EXCLUSIVE)
    request = CompanyKeyRequest.read(fields)
    scopes = [scope.value for scope in Scope if scope in request.scopes]
    key = _company_key(maker, name=request.name, scopes=scopes, expires_at=request.expires_at)
    return _issue(actor, form_id or uuid4(), key)


def create_hook_key(maker: Access, name: str, form_id: UUID) -> NewKey:
    """Makes the key that an inbound hook invites with. The company is locked."""
    return _issue(maker.actor, form_id, _company_key(maker, name=name, scopes=[HOOK_SCOPE]))


def _company_key(maker: Access, **fields: object) -> ApiKey:
    ceiling = None if maker.is_owner else sorted(maker.permissions)
    return ApiKey(permissions=ceiling, hiring_only=not maker.changes_members, **fields)


def _issue(actor: Actor, form_id: UUID, key: ApiKey) -> NewKey:
    prefix, purpose = ("", HOOK_SCOPE) if key.is_a_hook else (KEY_PREFIX, "api key")
    secret, now = prefix + secret_from_form(purpose, actor, form_id), clock.now()
    if earlier := db.session.scalar(select(ApiKey).where(ApiKey.secret_hash == hash_of(secret))):
        if earlier.revoked_at or not is_second_tap(earlier.created_at):
            raise HookAlreadyShown if key.is_a_hook else KeyAlreadyShown
        return NewKey(earlier, secret)

    live = select(func.count()).where(ApiKey.company_id == actor.company_id, _IS_LIVE)
    if (
        db.session.scalars(live.where(_IS_A_HOOKS if key.is_a_hook else ~_IS_A_HOOKS)).one()
        >= MAX_KEYS
    ):
        too_many = _TOO_MANY_HOOKS if key.is_a_hook else _TOO_MANY_KEYS
        raise InvalidInput.at("name", gettext(too_many, limit=MAX_KEYS))
    key.id, key.company_id, key.user_id = uuid4(), actor.company_id, actor.user_id
    key.hint, key.secret_hash, key.created_at = secret[:_HINT_LENGTH], hash_of(secret), now
    db.session.add(key)
    _record(key, actor.user_id, Cause.HOOK_ADDED if key.is_a_hook else Cause.KEY_CREATED)
    return NewKey(key, secret)


def revoke_key(actor: Actor, key_id: UUID) -> ApiKey:
    authorize_integrations(actor, Lock.EXCLUSIVE)
    key = db.session.get(ApiKey, key_id)
    if key is None or key.company_id != actor.company_id:
        raise KeyNotFound
    revoke_keys(ApiKey.id == key_id, actor.user_id)
    return key


def revoke_keys_of_each(company_id: UUID, makers: Collection[UUID], actor_id: UUID | None) -> None:
    """Revokes the keys that act as these people. The company is locked."""
    theirs = _IS_A_MEMBERS & is_one_of(ApiKey.user_id, makers)
    revoke_keys((ApiKey.company_id == company_id) & theirs, actor_id)


def revoke_every_key(company_id: UUID, actor_id: UUID | None, made_by: UUID | None = None) -> None:
    """Revokes members' and company keys alike: all, or one maker's. The company is locked."""
    which = ApiKey.company_id == company_id
    revoke_keys(which & (ApiKey.user_id == made_by) if made_by else which, actor_id)


def keys_by_id(key_ids: Collection[UUID]) -> dict[UUID, ApiKey]:
    found = (
        db.session.scalars(select(ApiKey).where(is_one_of(ApiKey.id, key_ids))) if key_ids else ()
    )
    return {key.id: key for key in found}


def live_keys(access: Access) -> list[ApiKey]:
    return list(_live_keys(access).scalars())


@built_once
def _live_keys(access: Access) -> Select[ApiKey]:
    query = select(ApiKey).where(ApiKey.company_id == access.company.id, _IS_LIVE)
    return query.order_by(ApiKey.created_at.desc()).execution_options(prepare=True)


def keys_without_the_feed(access: Access) -> list[ApiKey]:
    """Members' keys whose makers no longer manage integrations, and so cannot read the feed."""
    keys = [key for key in live_keys(access) if key.scopes is None]
    makers = access_of_each({key.user_id for key in keys}, access.company)
    return [key for key in keys if not makers[key.user_id].kept.has_integrations]


def use_key(secret: str) -> KeyInUse:
    """Finds the live key and commits its last use at once, since a refused call is a use too."""
    now = clock.now()
    found = statements.run(_BY_HASH, hash=hash_of(secret), now=now)
    for key_id, user_id, company_id, scopes, last_used_at, is_paused in found:
        if is_paused:
            raise Forbidden
        if last_used_at is None or abs(now - last_used_at) > _LAST_USE_PRECISION:
            with transaction():
                db.session.execute(
                    update(ApiKey).where(ApiKey.id == key_id).values(last_used_at=now)
                )
        return KeyInUse(key_id, Bearer(user_id, company_id, is_api_key=True), scopes)
    raise Unauthorized


def revoke_keys(which: ColumnElement[bool], actor_id: UUID | None) -> None:
    revoked = update(ApiKey).where(which, _IS_LIVE).values(revoked_at=clock.now())
    for key in db.session.scalars(revoked.returning(ApiKey)).all():
        _record(key, actor_id, Cause.HOOK_DELETED if key.is_a_hook else Cause.KEY_REVOKED)


def _record(key: ApiKey, actor_id: UUID | None, cause: Cause) -> None:
    payload = IntegrationChanged(company_id=key.company_id, name=key.name)
    record(Change(key.id, payload, actor_id, cause))
