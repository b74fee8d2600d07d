"""Stores the Expired status that overdue invitations already show."""

from sqlalchemy import ColumnElement, Select

from portal.invitations.events import record_transitions
from portal.invitations.in_bulk import states_of, store
from portal.invitations.models import Invitation, is_overdue, locked

BATCH_SIZE = 1000


def expire_next_batch() -> bool:
    """Expires the oldest overdue, and says whether it found any. It skips locked rows."""
    oldest_first = locked(is_overdue(), skip_locked=True).order_by(Invitation.expires_at)
    return _expire(oldest_first.limit(BATCH_SIZE))


def expire(which: ColumnElement[bool]) -> None:
    _expire(locked(is_overdue(), which))


def _expire(query: Select[Invitation]) -> bool:
    overdue = states_of(query)
    for invitation in overdue:
        invitation.expire()
    store(overdue)
    record_transitions(overdue, actor_id=None)
    return bool(overdue)
