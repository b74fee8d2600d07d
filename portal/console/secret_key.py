"""Holds an installation to its secret key, and moves it to another."""

from sqlalchemy import delete, func, select, update

from portal.accounts.codes import Code
from portal.accounts.sessions import BrowserSession, KnownBrowser
from portal.accounts.sign_in_links import SignInLink
from portal.accounts.submissions import LastSubmission
from portal.companies.roles.system_ids import take_system_role_ids
from portal.core.db import schema
from portal.core.db.idempotency import IdempotencyRecord
from portal.core.db.key_check import (
    WrongSecretKey,
    key_check,
    replace_key_check,
    store_first_key_check,
    stored_key_check,
)
from portal.core.db.rate_limits import RateHit
from portal.core.db.session import Model, db, transaction
from portal.core.documents import Document
from portal.core.signing import unseal
from portal.crm.connector import Trouble
from portal.crm.models import Connection
from portal.integrations.webhooks.models import Endpoint
from portal.oidc import signing_keys
from portal.oidc.grants import end_grants
from portal.oidc.models import Grant

# Their rows are found by a keyed hash, which cannot be worked out again under another key.
_FOUND_BY_KEYED_HASH = (BrowserSession, KnownBrowser, SignInLink, Code, LastSubmission, RateHit)


class KeyChange(Document):
    signing_keys_withdrawn: int
    sessions_ended: int
    sign_in_links_ended: int
    app_sign_ins_ended: int
    webhook_secrets_changed: int
    crm_addresses_lost: int
    # Their records stay: a repeat is then refused, where it would otherwise be done twice.
    idempotency_keys_spent: int


def require_own_key() -> None:
    """Refuse a key that is not the installation's. It writes nothing, and takes any schema."""
    with transaction():
        if not is_own_key():
            raise WrongSecretKey


def is_own_key() -> bool:
    """By the check value. Until there is one, by whether the key opens what is sealed."""
    if stored := stored_key_check():
        return stored == key_check()
    return signing_keys.opens_current_key() and _opens_last_answer()


def prepare_database() -> None:
    """Migrates, and stores what the settings fix for good. `require_own_key` has passed."""
    schema.migrate()
    with transaction():
        if stored_key_check() is None:
            store_first_key_check(key_check())
    require_own_key()  # a process with another key may have come first
    take_system_role_ids()


def change_key() -> KeyChange:
    """Move the installation to this process's key.

    The signing keys go too: whoever had the old key and a backup has them.
    """
    change = KeyChange(
        signing_keys_withdrawn=_count(signing_keys.SigningKey),
        sessions_ended=_count(BrowserSession),
        sign_in_links_ended=_count(SignInLink),
        app_sign_ins_ended=_count(Grant),
        webhook_secrets_changed=_count(Endpoint),
        crm_addresses_lost=_count(Connection),
        idempotency_keys_spent=_count(IdempotencyRecord),
    )
    end_grants()  # their tokens were sealed with the old key
    for model in _FOUND_BY_KEYED_HASH:
        db.session.execute(delete(model))
    db.session.execute(update(Connection).values(trouble=Trouble.ADDRESS_LOST))
    replace_key_check(key_check())
    signing_keys.rotate_key(withdraw_earlier=True)
    return change


def _opens_last_answer() -> bool:
    if not schema.has_table(LastSubmission):
        return True
    answers = select(LastSubmission.answer).where(LastSubmission.answer.is_not(None))
    sealed = db.session.scalar(answers.order_by(LastSubmission.updated_at.desc()).limit(1))
    return sealed is None or unseal("answer", sealed) is not None


def _count(model: type[Model]) -> int:
    return db.session.execute(select(func.count()).select_from(model)).scalar_one()
