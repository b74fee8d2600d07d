"""Plain prepared SQL, for the few statements that run for every call or batch of events.

Through the ORM each would cost several times what PostgreSQL spends on it.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import cache, cached_property
from typing import Any, Generic, NamedTuple, TypeVar, cast

import orjson
import psycopg
from psycopg.errors import RaiseException
from pydantic_core import to_jsonable_python
from sqlalchemy import ClauseElement, Compiled, Enum, Table
from sqlalchemy.exc import DBAPIError

from portal.core.db.connections import IS_POOLED
from portal.core.db.session import (
    Model,
    any_transaction,
    as_the_session_raises,
    conflicts_as_refusals,
    db,
    driver_connection,
    is_in_transaction,
)

T = TypeVar("T")
Rows = list[tuple[Any, ...]]


def run(sql: str, **values: object) -> Rows:
    """Runs it in the open transaction, or else as one by itself, in a single round trip.

    `sql` has %(name)s for its values, and is one of a fixed few: each stays prepared.
    """
    if not is_in_transaction():
        with conflicts_as_refusals():
            if (rows := _run_alone(sql, values)) is not None:
                return rows
    with any_transaction(), driver_connection() as driver:
        return _execute(driver, sql, values)


def run_each(sql: str, each: Iterable[Mapping[str, object]]) -> None:
    """Runs it for each set of values, in the open transaction, while the next set is being made."""
    with driver_connection() as driver:
        driver.cursor().executemany(sql, each)


class Prepared:
    """A statement that SQLAlchemy writes once, for `run`. Its `bindparam`s name its values.

    One plan serves all of them, so it must be one that suits the largest company too.
    """

    def __init__(self, build: Callable[[], ClauseElement]) -> None:
        self._build = build

    def __call__(self, **values: object) -> Rows:
        return run(self._compiled.string, **self._compiled.construct_params(values) or {})

    @cached_property
    def _compiled(self) -> Compiled:
        return self._build().compile(db.engine)


class Step(NamedTuple):
    """A statement that acts only if its `{go_ahead}` holds, and returns a row if it worked."""

    sql: str
    values: Mapping[str, object]

    def run(self) -> Rows:
        return run(self.sql.format(go_ahead="true"), **self.values)


def all_or_nothing(guard: Step, first: Step, *others: Step) -> bool:
    """Runs a check and writes as one statement, outside a transaction. Says whether all worked."""
    steps = (guard, first, *others)
    values = {name: value for step in steps for name, value in step.values.items()}
    try:
        return run(_chained(*(step.sql for step in steps)), **values) == [(True,)]
    except DBAPIError as error:
        if isinstance(error.orig, RaiseException):
            return False
        raise


class Columns(Generic[T]):
    """A model's columns, to select; and a way from such a row to an object outside the session."""

    def __init__(self, model: type[Model], copy_type: type[T]) -> None:
        self._copy_type, self._table = copy_type, cast(Table, model.__table__)
        self._names = self._table.c.keys()
        self._enums = {
            column.name: column.type.python_type
            for column in self._table.c
            if isinstance(column.type, Enum)
        }

    @classmethod
    def read_only(cls, model: type[Model], info: type[T]) -> "Columns[T]":
        """Makes copies that refuse a change, since the session would not save it."""

        def refuse(self: object, name: str, value: object) -> None:
            raise AttributeError(f"this {info.__name__} is a copy: change the {model.__name__}")

        return cls(model, type(f"{model.__name__}Copy", (info,), {"__setattr__": refuse}))

    def __str__(self) -> str:
        return ", ".join(f"{self._table.name}.{name}" for name in self._names)

    def __len__(self) -> int:
        return len(self._names)

    def copy_of(self, row: Iterable[object]) -> T:
        values = dict(zip(self._names, row, strict=True))
        for name, enum in self._enums.items():
            values[name] = enum(values[name])
        copy = self._copy_type()
        vars(copy).update(values)  # as the ORM loads: assigning would track each as a change
        return copy


def as_json(rows: Iterable[object]) -> str:
    """The rows as one JSON value, so that one statement serves one row or ten thousand."""
    return json_of(list(rows))


def json_of(value: object) -> str:
    return orjson.dumps(value, default=to_jsonable_python).decode()


@cache
def _chained(*sqls: str) -> str:
    """Joins the steps so that each waits for the one before, which also orders their locks."""
    gates = ["true", *(f"EXISTS (SELECT FROM step{n})" for n in range(len(sqls)))]
    steps = (f"step{n} AS ({sql.format(go_ahead=gates[n])})" for n, sql in enumerate(sqls))
    has_written, has_finished = gates[2], gates[-1]
    return f"""
        WITH {", ".join(steps)}
        SELECT CASE WHEN {has_finished} THEN true WHEN {has_written} THEN identity.undo() END
    """


def _run_alone(sql: str, values: Mapping[str, object]) -> Rows | None:
    """Runs it in autocommit. None behind a pooler, where our time-outs need a transaction."""
    try:
        with closing(db.engine.raw_connection()) as lent:
            if lent.info[IS_POOLED]:
                return None
            driver = cast(psycopg.Connection[Any], lent.driver_connection)
            driver.autocommit = True
            try:
                return _execute(driver, sql, values)
            finally:
                if driver.closed:
                    lent.invalidate()
                else:
                    driver.autocommit = False
    except psycopg.Error as error:
        raise as_the_session_raises(error) from error


def _execute(driver: psycopg.Connection[Any], sql: str, values: Mapping[str, object]) -> Rows:
    cursor = driver.execute(sql, values, prepare=True, binary=True)
    return cursor.fetchall() if cursor.rownumber is not None else []
