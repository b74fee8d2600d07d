"""Keyed hashes. A copy of the database alone must not give away a code, a session or a phone."""

import hmac

from portal.settings import current_settings


def keyed_hash(purpose: str, *parts: str) -> bytes:
    message = repr((purpose, *parts)).encode()
    return hmac.digest(current_settings().secret_key.encode(), message, "sha256")
