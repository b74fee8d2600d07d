"""Checks the secret key again while a process runs.

The key may be changed under it, and a web process may start before its database is there.
"""

import time
from contextlib import suppress

import structlog
from flask import request

from portal.console.secret_key import require_own_key
from portal.core.db.key_check import WrongSecretKey
from portal.core.db.session import DATABASE_IS_AWAY
from portal.core.errors import Unavailable

EVERY_SECONDS = 5.0

# `/readyz` checks the key by itself, and names the cause.
_UNWATCHED = {"static", "health.alive", "health.ready", "health.metrics"}

log = structlog.get_logger()


class KeyWatch:
    def __init__(self) -> None:
        self._next_at = time.monotonic()

    def check(self) -> None:
        """Raises `WrongSecretKey` if the key is not the database's. A pass holds for a while."""
        if time.monotonic() >= self._next_at:
            with suppress(*DATABASE_IS_AWAY):
                require_own_key()
                self._next_at = time.monotonic() + EVERY_SECONDS

    def before_request(self) -> None:
        if request.endpoint in _UNWATCHED:
            return
        try:
            self.check()
        except WrongSecretKey as error:
            log.error("secret_key.wrong", error=str(error))
            raise Unavailable from None
