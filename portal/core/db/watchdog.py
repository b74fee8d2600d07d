"""Gives up on a database that has stopped answering, though its sockets stay open.

A frozen server enforces no time-out of its own, and its kernel still answers TCP's probes. So when
a statement is slow, a new connection is tried. If that hangs too, the waiting sockets are shut and
everything is refused at once, until the server answers again.
"""

import errno
import os
import socket
import threading
import time
from contextlib import suppress
from typing import Any

import psycopg
import structlog
from psycopg.pq import TransactionStatus
from sqlalchemy import Dialect, Engine, event
from sqlalchemy.pool import ConnectionPoolEntry

SLOW_SECONDS = 1.0
ANSWER_SECONDS = 3
NO_ANSWER = "the database does not answer"

_TICK_SECONDS = 0.25

log = structlog.get_logger()

Connection = psycopg.Connection[Any]


class Watchdog:
    def __init__(self, engine: Engine) -> None:
        self._address: dict[str, Any] = {}
        self._in_use: dict[ConnectionPoolEntry, tuple[Connection, float]] = {}
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._is_frozen = False
        event.listen(engine, "do_connect", self._connect)
        event.listen(engine, "checkout", self._watch)
        for end_of_use in ("checkin", "close"):
            event.listen(engine, end_of_use, self._forget)

    def _connect(
        self, _: Dialect, entry: ConnectionPoolEntry, args: list[Any], options: dict[str, Any]
    ) -> Connection:
        self._refuse_if_frozen()
        self._address = options | {"connect_timeout": ANSWER_SECONDS}
        connection = psycopg.connect(*args, **options)
        self._watch(connection, entry)  # setting it up takes statements too
        return connection

    def _watch(self, connection: Connection, entry: ConnectionPoolEntry, *_: object) -> None:
        self._refuse_if_frozen()
        with self._lock:
            self._in_use[entry] = connection, time.monotonic()
            if not (self._thread and self._thread.is_alive()):  # nor is one from before a fork
                self._thread = threading.Thread(target=self._run, name="watchdog", daemon=True)
                self._thread.start()

    def _forget(self, _: object, entry: ConnectionPoolEntry) -> None:
        with self._lock:
            self._in_use.pop(entry, None)

    def _refuse_if_frozen(self) -> None:
        if self._is_frozen:
            raise psycopg.OperationalError(NO_ANSWER)

    def _run(self) -> None:
        """Watches until no connection is in use. The next use starts another thread."""
        while True:
            time.sleep(_TICK_SECONDS)
            if self._is_frozen or self._waiting(SLOW_SECONDS):
                self._look()
            with self._lock:
                if not (self._in_use or self._is_frozen):
                    self._thread = None
                    return

    def _look(self) -> None:
        was_frozen, self._is_frozen = self._is_frozen, not self._answers()
        if self._is_frozen != was_frozen:
            log.warning("database.frozen" if self._is_frozen else "database.answers_again")
        if not self._is_frozen:
            with self._lock:  # all that waits now was slow for a reason of its own
                now = time.monotonic()
                self._in_use = {entry: (each, now) for entry, (each, _) in self._in_use.items()}
            return
        for connection in self._waiting(0):
            with suppress(OSError, psycopg.Error), _socket_of(connection) as its_socket:
                its_socket.shutdown(socket.SHUT_RDWR)

    def _waiting(self, seconds: float) -> list[Connection]:
        with self._lock:
            in_use = list(self._in_use.values())
        return [
            connection
            for connection, since in in_use
            if since <= time.monotonic() - seconds
            and connection.pgconn.transaction_status == TransactionStatus.ACTIVE
        ]

    def _answers(self) -> bool:
        """Whether the server answers a new connection. A refusal is an answer too."""
        try:
            psycopg.connect(**self._address).close()
        except psycopg.Error as error:
            return not _tells_of_a_freeze(str(error))
        return True


def _tells_of_a_freeze(failure: str) -> bool:
    """Whether a connection error means a frozen server.

    It goes by the text, which covers every address tried. The type is only the last one's.
    """
    # After some minutes a frozen server's queue is full, and a Unix socket says so at once.
    has_a_full_queue = os.strerror(errno.EAGAIN) in failure and "could not fork" not in failure
    return has_a_full_queue or "timeout expired" in failure


def _socket_of(connection: Connection) -> socket.socket:
    return socket.socket(fileno=os.dup(connection.fileno()))
