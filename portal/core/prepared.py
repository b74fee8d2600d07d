"""Plain SQL for the few statements that run for every invite, SMS or batch of events.

Through the ORM each would cost several times what PostgreSQL spends on it. These go straight to
the driver, prepared, in the session's own transaction. Use the ORM for everything else.

A plan outlives the table's growth: one made on an empty table may go on reading all of it.
"""

from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar, cast

import pydantic_core
from sqlalchemy import Enum, Table

from portal.core.database import Model, pipeline
from portal.core.pipeline import Rows

M = TypeVar("M", bound=Model)
Statement = tuple[str, *tuple[object, ...]]


def run(sql: str, *values: object) -> Rows:
    """`sql` has $1, $2 for its values, and is one of a fixed few: each stays prepared."""
    return run_each((sql, *values))[0]


def run_each(*statements: Statement) -> list[Rows]:
    """In one round trip. Each still begins when the one before has ended, and sees what it did."""
    with pipeline() as trip:
        for sql, *values in statements:
            trip.add(sql, values)
        return trip.send(wanted=len(statements))


def queue(sql: str, *values: object) -> None:
    """For a write that gives nothing back. It travels ahead of the next statement or the commit."""
    with pipeline() as trip:
        trip.add(sql, values)


class Columns(Generic[M]):
    """A model's columns, to select; and a way from such a row to an object outside the session."""

    def __init__(self, model: type[M]) -> None:
        self._model, self._table = model, cast(Table, model.__table__)
        self._names = self._table.c.keys()
        self._enums = {
            column.name: column.type.python_type
            for column in self._table.c
            if isinstance(column.type, Enum)
        }

    def __str__(self) -> str:
        return ", ".join(f"{self._table.name}.{name}" for name in self._names)

    def copy_of(self, row: Iterable[object]) -> M:
        values = dict(zip(self._names, row, strict=True))
        for name, enum in self._enums.items():
            values[name] = enum(values[name])
        copy = self._model()
        vars(copy).update(values)  # as the ORM loads: assigning would track each as a change
        return copy


def as_json(rows: Iterable[Mapping[str, object]]) -> str:
    """For `json_populate_recordset`, so that one statement serves one row or ten thousand."""
    return pydantic_core.to_json(list(rows)).decode()
