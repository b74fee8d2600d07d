"""Secrets that a page shows once, and that are stored only as a hash."""

import hashlib
from datetime import datetime, timedelta
from uuid import UUID

from portal.companies.access import Actor
from portal.core import clock
from portal.core.signing import keyed_hash

_DOUBLE_TAP_WINDOW = timedelta(seconds=30)


def secret_from_form(purpose: str, actor: Actor, form_id: UUID) -> str:
    """Derives a secret from the form's id, which is not stored.

    A browser shows only the answer to the second of two taps, so both must give the same one.
    """
    return keyed_hash(purpose, str(actor), str(form_id)).hex()[:48]


def is_second_tap(first_shown_at: datetime) -> bool:
    return clock.is_recent(first_shown_at, _DOUBLE_TAP_WINDOW)


def hash_of(secret: str) -> bytes:
    """Hashes a secret with no key, so it outlives a key change. It is too long to guess."""
    return hashlib.sha256(secret.encode()).digest()
