"""Keyed hashes and seals. Neither the database nor a URL may give away a code or a phone."""

import base64
import hmac

from cryptography.fernet import Fernet, InvalidToken

from portal.settings import current_settings


def keyed_hash(purpose: str, *parts: str) -> bytes:
    message = repr((purpose, *parts)).encode()
    return hmac.digest(current_settings().secret_key.encode(), message, "sha256")


def seal(purpose: str, text: str) -> str:
    """Text that only the portal can read or write, fit for a URL."""
    return _cipher(purpose).encrypt(text.encode()).decode()


def unseal(purpose: str, sealed: str) -> str | None:
    try:
        return _cipher(purpose).decrypt(sealed.encode()).decode()
    except InvalidToken:
        return None


def _cipher(purpose: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(keyed_hash("seal", purpose)))
