"""For programs written against it. The portal uses `core.statements`."""

from collections.abc import Sequence
from typing import Any

import psycopg

Rows = list[tuple[Any, ...]]


class Pipeline:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection
        self.waiting: list[tuple[bytes, Sequence[Any]]] = []

    def add(self, sql: str, values: Sequence[object] = ()) -> None:
        self.waiting.append((sql.encode(), values))

    def send(self, *, wanted: int = 0) -> list[Rows]:
        """The rows of the last `wanted` statements."""
        statements, self.waiting = self.waiting, []
        done = [psycopg.RawCursor(self._connection).execute(*each) for each in statements]
        return [c.fetchall() if c.description else [] for c in done[len(done) - wanted :]]
