"""For programs written against it. The portal uses `core.statements`."""

from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer

Rows = list[tuple[Any, ...]]


class Pipeline:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection
        self.waiting: list[tuple[bytes, Sequence[Any]]] = []

    def add(self, sql: str, values: Sequence[object] = ()) -> None:
        """Values go as text of no type, which the statement gives them."""
        dumped = Transformer(self._connection).dump_sequence(values, [PyFormat.TEXT] * len(values))
        texts = [None if each is None else bytes(each).decode() for each in dumped]
        self.waiting.append((sql.encode(), texts))

    def send(self, *, wanted: int = 0) -> list[Rows]:
        """The rows of the last `wanted` statements."""
        statements, self.waiting = self.waiting, []
        done = [psycopg.RawCursor(self._connection).execute(*each) for each in statements]
        return [c.fetchall() if c.description else [] for c in done[len(done) - wanted :]]
