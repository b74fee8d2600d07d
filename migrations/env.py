"""Runs migrations in the caller's transaction: see `portal.core.db.schema`."""

from alembic import context

from portal.core.db.session import Model, db

context.configure(
    connection=db.session.connection(), target_metadata=Model.metadata, include_schemas=True
)
context.run_migrations()
