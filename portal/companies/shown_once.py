"""Secrets that a page shows once, and that are stored only as a hash."""

import hashlib
from datetime import datetime, timedelta
from uuid import UUID

from portal.companies.access import Actor
from portal.core import clock
from portal.core.signing import keyed_hash

_DOUBLE_TAP_WINDOW = timedelta(seconds=30)


def secret_from_form(purpose: str, actor: Actor, form_id: UUID) -> str:
    """A browser shows only the answer to the second of two taps, so both must give the same one.

    The form's id is not stored.
    """
    return keyed_hash(purpose, str(actor), str(form_id)).hex()[:48]


def is_second_tap(first_shown_at: datetime) -> bool:
    return clock.now() <= first_shown_at + _DOUBLE_TAP_WINDOW


def hash_of(secret: str) -> bytes:
    """Unkeyed, so secrets outlive a change of the portal's own key. They are too long to guess."""
    return hashlib.sha256(secret.encode()).digest()
