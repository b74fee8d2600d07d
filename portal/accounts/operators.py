"""Who runs the portal. Their permission, `platform.operate`, gives none inside a company."""

import hashlib
import secrets
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import exists, select
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.passkeys import Passkey
from portal.accounts.sessions import PROOF_LASTS
from portal.accounts.users import User
from portal.core import clock
from portal.core.db.session import Model, db
from portal.core.errors import Forbidden, Unauthorized
from portal.core.i18n import N_
from portal.settings import current_settings

OPERATOR_KEY_PREFIX = "opk_"


class NotAnOperator(Forbidden):
    message = N_("This is only for the portal's operators")


class NotASyncKey(Forbidden):
    message = N_("This needs a key from `portal operator key --sync`")


class ProofNeeded(Forbidden):
    message = N_("First confirm that it is you")


class PasskeyNeeded(ProofNeeded):
    message = N_("An operator who has a passkey must sign in with it")


class OperatorKey(Model):
    __tablename__ = "operator_keys"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    name: Mapped[str]
    secret_hash: Mapped[bytes] = mapped_column(unique=True)
    may_sync: Mapped[bool] = mapped_column(server_default="false")
    created_at: Mapped[datetime]
    revoked_at: Mapped[datetime | None]


class Operator(NamedTuple):
    """A person or a key that claims to be one. Actions check it."""

    user_id: UUID | None = None
    key_id: UUID | None = None
    proven_at: datetime | None = None  # when the person last signed in, in this browser
    used_a_passkey: bool = False

    @property
    def is_freshly_proven(self) -> bool:
        if self == SHELL:
            return True
        return self.proven_at is not None and clock.is_recent(self.proven_at, PROOF_LASTS)


SHELL = Operator()  # whoever runs a command holds the database already


def authorize_operator(by: Operator, *, freshly_proven: bool = False) -> None:
    person = select(User.id).where(User.id == by.user_id, User.is_operator)
    key = select(OperatorKey.id).where(OperatorKey.id == by.key_id, _IS_LIVE)
    if by != SHELL and db.session.scalar(key if by.key_id else person) is None:
        raise NotAnOperator
    if by.user_id and not by.used_a_passkey and must_use_a_passkey(by.user_id):
        raise PasskeyNeeded
    if freshly_proven and not by.is_freshly_proven:
        raise ProofNeeded


def authorize_sync(by: Operator) -> None:
    """For a platform's own records. They reach every account, so no person's token will do."""
    key = select(OperatorKey.id).where(OperatorKey.id == by.key_id, OperatorKey.may_sync, _IS_LIVE)
    if by != SHELL and db.session.scalar(key) is None:
        raise NotASyncKey


def must_use_a_passkey(user_id: UUID) -> bool:
    """True of an operator who has one, so that whoever gets their SMS does not get the portal."""
    if current_settings().oidc_only:
        return False
    has_one = exists().where(Passkey.user_id == User.id, User.id == user_id, User.is_operator)
    return bool(db.session.scalar(select(has_one)))


def all_operators() -> list[User]:
    return list(db.session.scalars(select(User).where(User.is_operator).order_by(User.created_at)))


def live_operator_keys() -> list[OperatorKey]:
    return list(db.session.scalars(select(OperatorKey).where(_IS_LIVE).order_by(OperatorKey.name)))


def new_operator_key(name: str, *, may_sync: bool) -> str:
    secret = OPERATOR_KEY_PREFIX + secrets.token_hex(24)
    db.session.add(
        OperatorKey(name=name, secret_hash=_hash(secret), may_sync=may_sync, created_at=clock.now())
    )
    return secret


def read_operator_key(secret: str) -> Operator:
    found = select(OperatorKey.id).where(OperatorKey.secret_hash == _hash(secret), _IS_LIVE)
    if key_id := db.session.scalar(found):
        return Operator(key_id=key_id)
    raise Unauthorized


_IS_LIVE = OperatorKey.revoked_at.is_(None)


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
