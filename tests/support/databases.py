from contextlib import contextmanager
from functools import cache
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
from sqlalchemy import text

from portal.accounts.operator_log import LogEntry
from portal.companies.models import Role, RoleKind
from portal.core.db.session import Model, db, transaction


@contextmanager
def scratch_database(server_url, *, cloned=False, durable=False):
    """The URL of a new database: empty, or a clone of the one that `server_url` names.

    Its commits wait for the disk only if it is `durable`.
    """
    name = f"test_{uuid4().hex}"
    parts = urlsplit(server_url)
    with psycopg.connect(server_url, autocommit=True) as admin:
        template = f" TEMPLATE {admin.info.dbname}" if cloned else ""
        admin.execute(f"CREATE DATABASE {name}{template}")
        if not durable:
            admin.execute(f"ALTER DATABASE {name} SET synchronous_commit = off")
    try:
        yield f"postgresql://{parts.netloc}/{name}?{parts.query}".rstrip("?")
    finally:
        with psycopg.connect(server_url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def contents(url):
    """Every row of every table as text, read without the portal's help."""
    names = """
        SELECT schemaname || '.' || tablename FROM pg_tables
        WHERE schemaname NOT IN ('pg_catalog', 'information_schema')
    """
    with psycopg.connect(url) as connection:
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        connection.execute("SET LOCAL timezone = UTC")
        return {
            # Through jsonb, which spells out the letters that a json column keeps as escapes.
            table: sorted(
                row for (row,) in connection.execute(f"SELECT to_jsonb(t)::text FROM {table} t")
            )
            for (table,) in connection.execute(names).fetchall()
        }


def empty_tables(app):
    with app.app_context(), transaction():
        db.session.execute(text(_emptying()))


@cache
def _emptying():
    """One statement, since it runs before every test."""
    steps = []
    for table in reversed(Model.metadata.sorted_tables):
        if table is LogEntry.__table__:  # it refuses a DELETE
            steps.append(f"IF EXISTS (SELECT FROM {table}) THEN TRUNCATE {table}; END IF;")
        elif table is Role.__table__:
            steps.append(f"DELETE FROM {table} WHERE kind <> '{RoleKind.SYSTEM.value}';")
        else:
            steps.append(f"DELETE FROM {table};")
    return f"DO $$ BEGIN {' '.join(steps)} END $$"
