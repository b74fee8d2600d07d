"""The database session, the base of all models, and the transaction that entry points open."""

import enum
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import datetime
from typing import Any, ClassVar, TypeVar, cast

import orjson
import psycopg
from flask_sqlalchemy import SQLAlchemy
from psycopg.errors import DeadlockDetected, LockNotAvailable, ReadOnlySqlTransaction
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    DateTime,
    Dialect,
    Enum,
    ForeignKey,
    MetaData,
    String,
    Text,
    TypeDecorator,
    Uuid,
    any_,
    bindparam,
    literal,
    text,
)
from sqlalchemy.exc import DBAPIError, InterfaceError, InternalError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import DeclarativeBase, QueryableAttribute
from sqlalchemy.orm.attributes import set_committed_value
from sqlalchemy.orm.exc import StaleDataError
from sqlalchemy.types import TypeEngine

from portal.core import clock
from portal.core.errors import ConcurrencyConflict

# It is down, out of reach, read-only, or too busy to answer in time.
DATABASE_IS_AWAY = (OperationalError, InterfaceError, PoolTimeout)

T = TypeVar("T")

# The portal's clock, read anew each time that a statement runs.
NOW = bindparam("this_moment", callable_=lambda: clock.now(), type_=DateTime(timezone=True))

_ADVISORY_LOCK = text(
    "SELECT pg_advisory_xact_lock(key) FROM unnest(CAST(:keys AS bigint[])) AS key"
)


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
            db.session.commit()
    finally:
        del db.session.info["after_commit"]
        db.session.close()
    for callback in callbacks:
        callback()


def any_transaction() -> AbstractContextManager[None]:
    """The open transaction, or else a new one."""
    return nullcontext() if is_in_transaction() else transaction()


@contextmanager
def savepoint() -> Iterator[None]:
    """A nested transaction. If it raises, its writes and `after_commit` callbacks are dropped."""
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
    except InternalError as error:
        if isinstance(error.orig, ReadOnlySqlTransaction):
            _connect_afresh()
            raise OperationalError(None, None, error.orig) from error
        raise


def database_is_read_only() -> bool:
    if db.session.scalar(text("SHOW transaction_read_only")) == "off":
        return False
    _connect_afresh()
    return True


def _connect_afresh() -> None:
    """Drops the pool. A session stays read-only, but a new one may be able to write."""
    db.engine.dispose()


def is_in_transaction() -> bool:
    return db.session.registry.has() and (
        "after_commit" in db.session.info or db.session().in_transaction()
    )


@contextmanager
def driver_connection() -> Iterator[psycopg.Connection[Any]]:
    """psycopg's own connection, in the session's transaction. It fails as the session would."""
    session = db.session()
    session.flush()
    connection = session.connection()
    driver = cast(psycopg.Connection[Any], connection.connection.driver_connection)
    try:
        yield driver
    except psycopg.Error as error:
        if driver.closed:
            connection.invalidate()
        raise as_the_session_raises(error) from error


def as_the_session_raises(error: psycopg.Error) -> Exception:
    return DBAPIError.instance(None, None, error, psycopg.Error)


def first_line(error: Exception) -> str:
    """The first line of the driver's message. The rest quotes the statement or the row."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def after_commit(callback: Callable[[], None]) -> None:
    """Runs the callback once committed, so logs and metrics report no rolled-back change."""
    db.session.info["after_commit"].append(callback)


class LongArray(TypeDecorator[list[Any]]):
    """An array parameter of ids or texts, sent as one text. psycopg would look at each value."""

    impl, cache_ok = ARRAY, True

    def __init__(self, item_type: type[TypeEngine[Any]] | TypeEngine[Any]) -> None:
        super().__init__(item_type)
        self.item_type = item_type  # for the statement's cache key

    def bind_processor(self, dialect: Dialect) -> Callable[[list[Any] | None], object]:
        def write(values: list[Any] | None) -> object:
            text = orjson.dumps(values).decode()  # an array's text differs only in its escapes
            return values if "\\" in text else f"{{{text[1:-1]}}}"

        return write


def is_one_of(column: QueryableAttribute[T], values: Iterable[T]) -> ColumnElement[bool]:
    """Like `in_`, but one array parameter: the statement is the same for any number of values."""
    is_plain = isinstance(column.type, Uuid | String)
    return column == any_(literal(list(values), (LongArray if is_plain else ARRAY)(column.type)))


def update_loaded(model: type[Model], name: str, values: Iterable[Sequence[Any]]) -> None:
    """Gives loaded objects the value that a statement has stored, from pairs of id and value."""
    in_session = db.session.identity_map
    for id_, value in values:
        if loaded := in_session.get((model, (id_,), None)):  # `identity_key` is slow for thousands
            set_committed_value(loaded, name, value)


def advisory_lock(*names: str) -> None:
    """Wait for any other transaction that gave one of these names; hold later ones until commit."""
    keys = [lock_key(name) for name in sorted(names)]  # in one order, or two could deadlock
    db.session.execute(_ADVISORY_LOCK, {"keys": keys})


def lock_key(name: str) -> int:
    """The number by which PostgreSQL knows the advisory lock of this name."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)
