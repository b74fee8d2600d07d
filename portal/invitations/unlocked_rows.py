"""Steps that store ORM objects outside the session, for `all_or_nothing`."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Generic, TypeVar, cast

from sqlalchemy import Table

from portal.core.db.session import Model
from portal.core.db.statements import Columns, Step, json_of

M = TypeVar("M", bound=Model)


class UnlockedRow(Generic[M]):
    """A row that was read with no lock, as its `xmin` and then its columns. Change `row`."""

    def __init__(self, columns: Columns[M], values: Sequence[Any]) -> None:
        self._xmin, self.row = values[0], columns.copy_of(values[1:])
        self._as_read = dict(vars(self.row))

    def storing(self) -> Step:
        """A step that stores the changes, and passes only if nobody else has made any."""
        changed = [name for name, value in vars(self.row).items() if value != self._as_read[name]]
        table = _table_of(self.row)
        values = {table.name: _json(self.row, ["id", *changed]), f"{table.name}_xmin": self._xmin}
        return Step(_update(table, *changed), values)


def inserting(row: Model) -> Step:
    """A step that passes if no other row is in the way. The model's own defaults do not apply."""
    table = _table_of(row)
    given = [name for name in vars(row) if not name.startswith("_")]
    return Step(_insert(table, *given), {table.name: _json(row, given)})


def _table_of(row: Model) -> Table:
    return cast(Table, row.__table__)


def _json(row: Model, names: Iterable[str]) -> str:
    values = vars(row)
    return json_of({name: values[name] for name in names})


@cache
def _insert(table: Table, *names: str) -> str:
    return f"""
        INSERT INTO {table} ({", ".join(names)}) SELECT {", ".join(names)}
        FROM json_populate_record(NULL::{table}, %({table.name})s) WHERE {{go_ahead}}
        ON CONFLICT DO NOTHING RETURNING true
    """


@cache
def _update(table: Table, *names: str) -> str:
    return f"""
        UPDATE {table} AS stored SET {", ".join(f"{name} = new.{name}" for name in names)}
        FROM json_populate_record(NULL::{table}, %({table.name})s) AS new
        WHERE stored.id = new.id AND stored.xmin::text = %({table.name}_xmin)s AND {{go_ahead}}
        RETURNING true
    """
