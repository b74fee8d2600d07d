"""Takes a person's phone out of the record of SMS."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import delete, update

from portal.core.database import db, is_one_of
from portal.notifications.messages import IS_QUEUED, Message, cancel_waiting
from portal.notifications.outcomes import Reason
from portal.notifications.stops import OptOut


def erase_from_messages(phone: str, invitation_ids: Collection[UUID], placeholder: str) -> int:
    theirs = (Message.phone_number == phone) | is_one_of(Message.invitation_id, invitation_ids)
    cancel_waiting(theirs, Reason.ENDED)
    db.session.flush()
    db.session.execute(delete(OptOut).where(OptOut.phone_number == phone))
    erased = update(Message).where(theirs).values(phone_number=placeholder, code_text=None)
    db.session.execute(update(Message).where(theirs, ~IS_QUEUED).values(check_at=None))
    return db.session.connection().execute(erased).rowcount
