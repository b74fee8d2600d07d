"""Sends prepared statements to PostgreSQL, several in one round trip.

psycopg's own `pipeline()` costs more Python than the trips it saves, so this uses libpq's.
"""

import select
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

Rows = list[tuple[Any, ...]]


class Pipeline:
    """Belongs to one connection, for as long as that lives."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection, self._libpq = connection, connection.pgconn
        self._adapter = Transformer(connection)
        self._names: dict[str, bytes] = {}
        self._socket = select.poll()
        self.waiting: list[tuple[bytes, Sequence[Any]]] = []

    def add(self, sql: str, values: Sequence[object] = ()) -> None:
        texts = self._adapter.dump_sequence(values, [PyFormat.TEXT] * len(values))
        self.waiting.append((self._prepared(sql), texts))

    def send(self, *, wanted: int = 0) -> list[Rows]:
        """The rows of the last `wanted` statements. One that fails stops those after it."""
        statements, self.waiting = self.waiting, []
        if self._libpq.transaction_status == TransactionStatus.IDLE:
            statements.insert(0, (self._prepared("BEGIN"), ()))
        try:
            results = self._exchange(statements)
        except BaseException:
            self._connection.close()  # answers may still be on their way
            raise
        for result in results:
            _check(result)
        return [self._rows(result) for result in results[len(results) - wanted :]]

    def _prepared(self, sql: str) -> bytes:
        if sql not in self._names:
            name = b"portal_%d" % len(self._names)
            _check(self._libpq.prepare(name, sql.encode()))
            self._names[sql] = name
        return self._names[sql]

    def _exchange(self, statements: list[tuple[bytes, Sequence[Any]]]) -> list[PGresult]:
        libpq, results = self._libpq, list[PGresult]()
        libpq.enter_pipeline_mode()
        for name, texts in statements:
            libpq.send_query_prepared(name, texts)
        libpq.pipeline_sync()
        while libpq.flush():
            self._wait(select.POLLIN | select.POLLOUT)
        while True:
            while libpq.is_busy():
                self._wait(select.POLLIN)
            if (result := libpq.get_result()) is None:  # between two statements
                continue
            if result.status == ExecStatus.PIPELINE_SYNC:
                libpq.exit_pipeline_mode()
                return results
            results.append(result)

    def _wait(self, events: int) -> None:
        self._socket.register(self._libpq.socket, events)
        self._socket.poll()
        self._libpq.consume_input()

    def _rows(self, result: PGresult) -> Rows:
        self._adapter.set_pgresult(result)
        rows = self._adapter.load_rows(0, result.ntuples, tuple)
        self._adapter.set_pgresult(None)  # or an idle connection would keep a whole batch
        return rows


def _check(result: PGresult) -> None:
    if result.status == ExecStatus.FATAL_ERROR:
        error = error_from_result(result, "utf-8")
        raise error if error.sqlstate else psycopg.OperationalError(str(error))  # libpq's own
