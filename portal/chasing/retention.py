"""What becomes of a Select all in clean-up, erasure and export."""

from sqlalchemy import ColumnElement

from portal.chasing.select_all import BulkRun
from portal.core.db.retention import MACHINERY, Table, older_than


def _spent_runs() -> ColumnElement[bool]:
    return older_than(BulkRun.updated_at, days=7)() & ~BulkRun.is_running


TABLES = [Table(BulkRun, spent=_spent_runs, not_exported=MACHINERY)]
