"""How each connection is set up: straight to PostgreSQL, or through a pooler such as PgBouncer."""

from typing import Any

import psycopg
from sqlalchemy import Connection, Engine, event
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.pool import ConnectionPoolEntry, Pool

ENGINE_OPTIONS = {
    "max_overflow": 0,  # these would be closed after each use, and a busy worker reopen them
    "pool_timeout": 3,
    "pool_use_lifo": True,  # the server process that has just worked is the quickest
    "hide_parameters": True,  # bound values are phones and names
    "connect_args": {
        "connect_timeout": 2,
        # A host that has vanished is noticed within seconds, whether we are sending or waiting.
        "tcp_user_timeout": 4000,
        "keepalives_idle": 2,
        "keepalives_interval": 1,
        # Only where we ask for it. One plan for all companies would suit only the small ones.
        "prepare_threshold": 2**62,
        "client_encoding": "utf8",
    },
}

_SETTINGS = {
    "timezone": "UTC",
    "jit": "off",  # these two take longer to start than our queries take to run
    "max_parallel_workers_per_gather": 0,
    # A prepared plan outlives a table's growth, and one made while it was empty would read it all.
    "enable_seqscan": "off",
    "random_page_cost": 1.1,  # for SSDs; the default has it read a whole company's index instead
    "statement_timeout": "30s",
    "lock_timeout": "10s",
    "idle_in_transaction_session_timeout": "60s",
}

# A pooler gives each transaction any of its sessions, so nothing can be kept in one.
IS_POOLED = "is_pooled"


@event.listens_for(Pool, "connect")
def _set_up(connection: psycopg.Connection[Any], entry: ConnectionPoolEntry) -> None:
    ((process,),) = connection.execute("SELECT pg_backend_pid()")
    entry.info[IS_POOLED] = process != connection.info.backend_pid  # a pooler makes its own up
    if entry.info[IS_POOLED]:
        connection.prepare_threshold = None
    else:
        connection.execute(_settings_for("SESSION"))
    connection.commit()


@event.listens_for(Engine, "begin")
def _set_up_a_pooled_transaction(connection: Connection) -> None:
    if connection.info[IS_POOLED]:
        connection.exec_driver_sql(_settings_for("LOCAL"))


@event.listens_for(Engine, "do_execute")
def _prepare_if_asked(
    cursor: psycopg.Cursor[Any], statement: str, values: Any, context: DefaultExecutionContext
) -> bool:
    """Prepares a statement marked `prepare=True`: a read by keys, where one plan serves all."""
    if is_asked := context.execution_options.get("prepare", False):
        cursor.execute(statement, values, prepare=True, binary=True)
    return bool(is_asked)


def _settings_for(scope: str) -> str:
    return "; ".join(f"SET {scope} {name} = '{value}'" for name, value in _SETTINGS.items())
