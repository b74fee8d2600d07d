"""The database session, the base of all models, and the transaction that entry points open."""

import enum
import hashlib
import select as io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, ClassVar, TypeVar, cast

import psycopg
from flask_sqlalchemy import SQLAlchemy
from psycopg.errors import DeadlockDetected, LockNotAvailable
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Connection,
    DateTime,
    Engine,
    Enum,
    ForeignKey,
    MetaData,
    Text,
    any_,
    event,
    literal,
)
from sqlalchemy.exc import DBAPIError, DisconnectionError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import DeclarativeBase, QueryableAttribute
from sqlalchemy.orm.exc import StaleDataError
from sqlalchemy.pool import ConnectionPoolEntry, Pool

from portal.core.errors import ConcurrencyConflict
from portal.core.pipeline import Pipeline

POOL_SIZE = 8

# It is down, out of reach, or too busy to answer in time.
DATABASE_IS_AWAY = (OperationalError, InterfaceError, PoolTimeout)

T = TypeVar("T")

_SESSION_SETTINGS = {
    "timezone": "UTC",
    "jit": "off",  # these two take longer to start than our queries take to run
    "max_parallel_workers_per_gather": 0,
    "statement_timeout": "30s",
    "lock_timeout": "10s",
    "idle_in_transaction_session_timeout": "60s",
}

ENGINE_OPTIONS = {
    "pool_size": POOL_SIZE,
    "max_overflow": POOL_SIZE,
    "pool_timeout": 3,
    "pool_use_lifo": True,  # the server process that has just worked is the quickest
    "hide_parameters": True,  # bound values are phones and names
    "connect_args": {
        "connect_timeout": 2,
        # A host that has vanished is noticed within seconds, whether we are sending or waiting.
        "tcp_user_timeout": 4000,
        "keepalives_idle": 2,
        "keepalives_interval": 1,
        # Only `prepared` prepares. One plan for all companies would suit only the small ones.
        "prepare_threshold": None,
        "client_encoding": "utf8",
        "options": " ".join(f"-c {name}={value}" for name, value in _SESSION_SETTINGS.items()),
    },
}


class Model(DeclarativeBase):
    metadata = MetaData(
        schema="identity",
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "ux_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        },
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        int: BigInteger,
        datetime: DateTime(timezone=True),
        enum.StrEnum: Enum(
            enum.StrEnum,
            native_enum=False,
            length=16,
            values_callable=lambda members: [member.value for member in members],
        ),
    }


db = SQLAlchemy(metadata=Model.metadata, session_options={"expire_on_commit": False})


@event.listens_for(Pool, "checkout")
def _pass_over_a_closed_connection(connection: psycopg.Connection[Any], *_: object) -> None:
    """An idle connection has nothing to read unless the server hung up. Cheaper than a ping."""
    poll = io.poll()
    poll.register(connection.fileno(), io.POLLIN)
    if poll.poll(0):
        raise DisconnectionError


@event.listens_for(Pool, "checkin")
def _forget_what_was_queued(_: object, entry: ConnectionPoolEntry) -> None:
    """Its transaction was rolled back."""
    if "pipeline" in entry.info:
        entry.info["pipeline"].waiting.clear()


@event.listens_for(Engine, "before_cursor_execute")
def _send_what_is_queued(connection: Connection, *_: object) -> None:
    if "pipeline" in connection.info and connection.info["pipeline"].waiting:
        with _failing_as_the_session(connection):
            connection.info["pipeline"].send()


def references(table: str, name: str | None = None) -> ForeignKey:
    """A key to an identity table. Such rows are history, so they cannot be deleted."""
    return ForeignKey(f"identity.{table}.id", ondelete="RESTRICT", name=name)


@contextmanager
def transaction() -> Iterator[None]:
    """Commit if the block ends normally, else roll back; then give the connection back.

    Objects loaded so far stay readable, and the next transaction loads its own afresh.
    Inside another transaction it is a savepoint: only the outermost commits.
    """
    if "after_commit" in db.session.info:
        with conflicts_as_refusals(), savepoint():
            yield
        return
    callbacks: list[Callable[[], None]] = []
    db.session.info["after_commit"] = callbacks
    try:
        with conflicts_as_refusals():
            yield
            _commit()
    finally:
        del db.session.info["after_commit"]
        db.session.close()
    for callback in callbacks:
        callback()


@contextmanager
def savepoint() -> Iterator[None]:
    """If the block raises, its writes are undone and its `after_commit` callbacks forgotten."""
    callbacks = db.session.info["after_commit"]
    earlier = len(callbacks)
    try:
        with db.session.begin_nested():
            yield
    except BaseException:
        del callbacks[earlier:]
        raise


class _Rehearsed(Exception):
    pass


@contextmanager
def rehearsal() -> Iterator[None]:
    """Undoes the block however it ends. Objects that the session has loaded are read again."""
    with suppress(_Rehearsed), savepoint():
        yield
        raise _Rehearsed


@contextmanager
def conflicts_as_refusals() -> Iterator[None]:
    try:
        yield
    except StaleDataError as error:
        raise ConcurrencyConflict from error
    except OperationalError as error:
        if isinstance(error.orig, LockNotAvailable | DeadlockDetected):
            raise ConcurrencyConflict from error
        raise


@contextmanager
def driver_connection() -> Iterator[psycopg.Connection[Any]]:
    """psycopg's own connection, in the session's transaction."""
    connection = _flushed_connection()
    _send_what_is_queued(connection)
    with _failing_as_the_session(connection):
        yield _driver_of(connection)


@contextmanager
def pipeline() -> Iterator[Pipeline]:
    """In the session's transaction."""
    connection = _flushed_connection()
    if "pipeline" not in connection.info:
        connection.info["pipeline"] = Pipeline(_driver_of(connection))
    with _failing_as_the_session(connection):
        yield connection.info["pipeline"]


def _commit() -> None:
    session = db.session()
    if session.in_transaction():
        with pipeline() as statements:
            if statements.waiting:
                statements.add("COMMIT")
                statements.send()
    session.commit()


def _flushed_connection() -> Connection:
    session = db.session()
    session.flush()
    return session.connection()


def _driver_of(connection: Connection) -> psycopg.Connection[Any]:
    return cast(psycopg.Connection[Any], connection.connection.driver_connection)


@contextmanager
def _failing_as_the_session(connection: Connection) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if _driver_of(connection).closed:
            connection.invalidate()
        raise DBAPIError.instance(None, None, error, psycopg.Error) from error


def first_line(error: Exception) -> str:
    """Of the driver's message. The rest quotes the statement or the row."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def after_commit(callback: Callable[[], None]) -> None:
    """For logs and metrics, which must not report a change that was rolled back."""
    db.session.info["after_commit"].append(callback)


def is_one_of(column: QueryableAttribute[T], values: Iterable[T]) -> ColumnElement[bool]:
    """Like `in_`, but one array parameter: the statement is the same for any number of values."""
    return column == any_(literal(list(values), ARRAY(column.type)))


def take_turns(*names: str) -> None:
    """Wait for any other transaction that gave one of these names; hold later ones until commit."""
    with pipeline() as trip:
        for name in sorted(names):  # one order for all, or two could deadlock
            key = hashlib.blake2b(name.encode(), digest_size=8).digest()
            trip.add("SELECT pg_advisory_xact_lock($1)", [int.from_bytes(key, signed=True)])
        trip.send()
