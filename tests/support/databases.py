from contextlib import contextmanager
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
from sqlalchemy import delete, select, text

from portal.accounts.operator_log import LogEntry
from portal.companies.models import Role, RoleKind
from portal.core.database import Model, db, transaction


@contextmanager
def scratch_database(server_url, *, cloned=False):
    """The URL of a new database: empty, or a clone of the one that `server_url` names."""
    name = f"test_{uuid4().hex}"
    parts = urlsplit(server_url)
    with psycopg.connect(server_url, autocommit=True) as admin:
        template = f" TEMPLATE {admin.info.dbname}" if cloned else ""
        admin.execute(f"CREATE DATABASE {name}{template}")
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
        for table in reversed(Model.metadata.sorted_tables):
            if table is LogEntry.__table__:  # it refuses a DELETE
                if db.session.scalar(select(table).limit(1)):
                    db.session.execute(text(f"TRUNCATE {table}"))
                continue
            rows = delete(table)
            if table is Role.__table__:
                rows = rows.where(Role.kind != RoleKind.SYSTEM)
            db.session.execute(rows)
