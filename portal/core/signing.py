"""Keyed hashes and seals. Neither the database nor a URL may give away a code or a phone."""

import base64
import hmac
from functools import lru_cache

from cryptography.fernet import Fernet, InvalidToken

from portal.settings import current_settings


def keyed_hash(purpose: str, *parts: str) -> bytes:
    digest = _keyed_with(current_settings().secret_key).copy()
    digest.update(repr((purpose, *parts)).encode())
    return digest.digest()


@lru_cache(maxsize=1)  # OpenSSL takes longer to set one up than to hash
def _keyed_with(secret: str) -> hmac.HMAC:
    return hmac.new(secret.encode(), digestmod="sha256")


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
