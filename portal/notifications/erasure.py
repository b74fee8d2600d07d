"""Takes a person's phone out of the record of SMS."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import delete, update

from portal.core import clock
from portal.core.database import db, is_one_of
from portal.notifications.calls import CallCheck
from portal.notifications.messages import IS_QUEUED, Message, cancel_waiting
from portal.notifications.outcomes import Reason
from portal.notifications.stops import OptOut


def erase_from_messages(
    phones: Collection[str], invitation_ids: Collection[UUID], placeholder: str
) -> int:
    to_them = is_one_of(Message.phone_number, phones)
    theirs = to_them | is_one_of(Message.invitation_id, invitation_ids)
    cancel_waiting(theirs, Reason.ENDED)
    db.session.flush()
    db.session.execute(delete(CallCheck).where(is_one_of(CallCheck.phone_number, phones)))
    db.session.execute(delete(OptOut).where(is_one_of(OptOut.phone_number, phones)))
    db.session.execute(update(Message).where(theirs, ~IS_QUEUED).values(check_at=None))
    # One in mid-send may come back for another try, which must not go to the placeholder.
    db.session.execute(update(Message).where(theirs, IS_QUEUED).values(stale_at=clock.now()))
    erased = (
        update(Message)
        .where(theirs)
        .values(phone_number=placeholder, code_text=None, asked_from=None, challenge=None)
    )
    return db.session.connection().execute(erased).rowcount
