"""Stores the Expired status that overdue invitations already show."""

from sqlalchemy import ColumnElement, Select, text

from portal.core import prepared
from portal.core.database import db
from portal.invitations.events import record_transitions
from portal.invitations.locking import locked
from portal.invitations.model import Invitation, is_overdue

BATCH_SIZE = 1000

_INVITATIONS = prepared.Columns(Invitation)
_CHANGED = ("id", "status", "updated_at", "updated_by_user_id", "version")
# Not prepared: a plan made while the table is small would go on reading all of it.
_STORE = text("""
UPDATE identity.company_invitations AS stored
SET (status, updated_at, updated_by_user_id, version)
  = (new.status, new.updated_at, new.updated_by_user_id, new.version)
FROM json_populate_recordset(NULL::identity.company_invitations, CAST(:rows AS json)) AS new
WHERE stored.id = new.id
""")


def expire_next_batch() -> bool:
    """Says whether it found any. Rows that someone is changing wait for the next run."""
    oldest_first = locked(is_overdue(), skip_locked=True).order_by(Invitation.expires_at)
    return _expire(oldest_first.limit(BATCH_SIZE))


def expire(which: ColumnElement[bool]) -> None:
    _expire(locked(is_overdue(), which))


def _expire(query: Select[Invitation]) -> bool:
    """On copies outside the session, which would write them one statement each."""
    found = db.session.execute(query.with_only_columns(Invitation.__table__))
    overdue = [_INVITATIONS.copy_of(row) for row in found]
    for invitation in overdue:
        invitation.expire()
    if overdue:
        rows = ({name: getattr(invitation, name) for name in _CHANGED} for invitation in overdue)
        db.session.execute(_STORE, {"rows": prepared.as_json(rows)})
    record_transitions(overdue, actor_id=None)
    return bool(overdue)
