"""Gives back the connections that a process is not using.

PgBouncer by default has 20 for all its clients, and lends each until that client disconnects. So
behind a pooler even a busy connection is closed now and then, and whoever waits gets a turn.
"""

import select
import threading
import time
from typing import Any

import psycopg
from sqlalchemy import Engine, event
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

from portal.core.db.connections import IS_POOLED

IDLE_SECONDS = 30.0
POOLED_IDLE_SECONDS, POOLED_LIFE_SECONDS = 0.5, 3.0

_OPENED_AT = "opened_at"

Connection = psycopg.Connection[Any]


class IdleConnections:
    def __init__(self, engine: Engine) -> None:
        self._close_at: dict[Connection, float] = {}
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        event.listen(engine, "connect", self._opened)
        event.listen(engine, "checkin", self._put_aside)
        event.listen(engine, "checkout", self._take)
        event.listen(engine, "close", self._forget)

    def _opened(self, _: Connection, entry: ConnectionPoolEntry) -> None:
        entry.info[_OPENED_AT] = time.monotonic()

    def _put_aside(self, connection: Connection | None, entry: ConnectionPoolEntry) -> None:
        if connection is None:  # it has been invalidated
            return
        now, is_pooled = time.monotonic(), entry.info[IS_POOLED]
        if is_pooled and now > entry.info[_OPENED_AT] + POOLED_LIFE_SECONDS:
            connection.close()
            return
        seconds = POOLED_IDLE_SECONDS if is_pooled else IDLE_SECONDS
        with self._lock:
            self._close_at[connection] = now + seconds
            if not (self._thread and self._thread.is_alive()):  # nor is one from before a fork
                self._thread = threading.Thread(
                    target=self._close_the_idle, args=[seconds / 2], name="idle", daemon=True
                )
                self._thread.start()

    def _take(self, connection: Connection, *_: object) -> None:
        """Has the pool open another in place of one that we or the server closed."""
        self._forget(connection)
        if connection.closed:
            raise DisconnectionError
        poll = select.poll()
        poll.register(connection.fileno(), select.POLLIN)
        if poll.poll(0):  # an idle connection has nothing else to read
            raise DisconnectionError

    def _forget(self, connection: Connection, *_: object) -> None:
        with self._lock:
            self._close_at.pop(connection, None)

    def _close_the_idle(self, every_seconds: float) -> None:
        """Runs until none is idle. The next one to be put aside starts another thread."""
        while True:
            time.sleep(every_seconds)
            with self._lock:
                now = time.monotonic()
                for connection in [each for each, at in self._close_at.items() if at <= now]:
                    del self._close_at[connection]
                    connection.close()
                if not self._close_at:
                    self._thread = None
                    return
