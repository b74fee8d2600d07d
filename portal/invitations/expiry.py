"""Stores the Expired status that overdue invitations already show."""

from sqlalchemy import ColumnElement, Select

from portal.core.database import db
from portal.invitations.events import record_transitions
from portal.invitations.locking import locked
from portal.invitations.model import Invitation, is_overdue

BATCH_SIZE = 500


def expire_next_batch() -> bool:
    """Says whether it found any. Rows that someone is changing wait for the next run."""
    return _expire(locked(is_overdue(), skip_locked=True).limit(BATCH_SIZE))


def expire(which: ColumnElement[bool]) -> None:
    _expire(locked(is_overdue(), which))


def _expire(query: Select[Invitation]) -> bool:
    overdue = db.session.scalars(query).all()
    for invitation in overdue:
        invitation.expire()
    record_transitions(overdue, actor_id=None)
    return bool(overdue)
