"""Runs migrations in one transaction, one process at a time."""

from alembic import context
from sqlalchemy import text

from portal.core.database import Model, db, take_turns, transaction

with transaction():
    # A migration may take long, but it must not queue behind traffic and block it all meanwhile.
    db.session.execute(text("SET LOCAL statement_timeout = 0"))
    db.session.execute(text("SET LOCAL lock_timeout = 0"))
    take_turns("migrations")
    db.session.execute(text("SET LOCAL lock_timeout = '10s'"))
    context.configure(
        connection=db.session.connection(), target_metadata=Model.metadata, include_schemas=True
    )
    context.run_migrations()
