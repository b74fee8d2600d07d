"""Stores the Expired status that overdue invitations already show."""

from sqlalchemy import ColumnElement, Select, any_, func, update

from portal.core import clock
from portal.core.database import db
from portal.core.events import Change
from portal.invitations.events import InvitationChanged, record_changes
from portal.invitations.locking import locked
from portal.invitations.model import Invitation, Status, is_overdue

BATCH_SIZE = 1000


def expire_next_batch() -> bool:
    """Says whether it found any. Rows that someone is changing wait for the next run."""
    oldest_first = locked(is_overdue(), skip_locked=True).order_by(Invitation.expires_at)
    return _expire(oldest_first.limit(BATCH_SIZE))


def expire(which: ColumnElement[bool]) -> None:
    _expire(locked(is_overdue(), which))


def _expire(query: Select[Invitation]) -> bool:
    """`Invitation.expire`, in SQL: loading and storing each row would take twice as long."""
    expired = db.session.execute(
        update(Invitation)
        .where(
            Invitation.id
            == any_(func.array(query.with_only_columns(Invitation.id).scalar_subquery()))
        )
        .values(status=Status.EXPIRED, version=Invitation.version + 1)
        .values(updated_at=clock.now(), updated_by_user_id=None)
        .returning(*(getattr(Invitation, name) for name in InvitationChanged.model_fields)),
        execution_options={"synchronize_session": "fetch"},
    )
    names = list(InvitationChanged.model_fields)
    snapshots = [InvitationChanged(**dict(zip(names, row, strict=True))) for row in expired]
    record_changes([Change(snapshot.id, snapshot, actor_id=None) for snapshot in snapshots])
    return bool(snapshots)
