"""Deletes what has served its purpose. Invitations, their SMS and the event log stay for good."""

from typing import Any

from sqlalchemy import ColumnElement, any_, delete, func, literal_column, select

from portal.core.db.session import Model, db, transaction
from portal.retention.tables import every_table

BATCH_SIZE = 5000


def clean_next_batch() -> bool:
    """Cleans up a batch of old data, and says whether more may be left."""
    deleted = []
    for table in every_table():
        if table.spent:
            with transaction():
                deleted.append(_delete_some(table.model, table.spent()))
    return BATCH_SIZE in deleted


def _delete_some(model: type[Model], which: ColumnElement[bool]) -> int:
    row: ColumnElement[Any] = literal_column("ctid")
    some = select(row).select_from(model).where(which).limit(BATCH_SIZE)
    found = func.array(some.with_for_update(skip_locked=True).scalar_subquery().correlate(None))
    return db.session.connection().execute(delete(model).where(row == any_(found))).rowcount
