"""How far the person has got with an invitation that waits.

Only while it waits: an answer that needed no code would show that the phone had an account.
"""

import enum
from uuid import UUID

from sqlalchemy import ColumnElement, case, exists, update

from portal.core import clock
from portal.core.database import db
from portal.invitations.model import IS_PENDING, Invitation, Status, has_status
from portal.notifications.messages import Message
from portal.notifications.outcomes import SmsStatus


class Progress(enum.StrEnum):
    NONE = "None"
    DELIVERED = "Delivered"
    ASKED_FOR_CODE = "AskedForCode"
    SIGNED_IN = "SignedIn"


_HAS_ARRIVED = exists().where(
    Message.invitation_id == Invitation.id, Message.status == SmsStatus.DELIVERED
)
_PROGRESS = case(
    (Invitation.signed_in_at.is_not(None), Progress.SIGNED_IN.value),
    (Invitation.code_asked_at.is_not(None), Progress.ASKED_FOR_CODE.value),
    (_HAS_ARRIVED, Progress.DELIVERED.value),
    else_=Progress.NONE.value,
)
PROGRESS_WHILE_LIVE = case((has_status(Status.PENDING), _PROGRESS))


def note_progress(invitation_id: UUID, step: Progress) -> None:
    """For a form sent on the invitation's own page. Opening it changes nothing."""
    column = Invitation.signed_in_at if step is Progress.SIGNED_IN else Invitation.code_asked_at
    first = update(Invitation).where(Invitation.id == invitation_id, IS_PENDING, column.is_(None))
    db.session.execute(first.values({column: clock.now()}))


def stopped_at(step: Progress) -> ColumnElement[bool]:
    return has_status(Status.PENDING) & (step.value == _PROGRESS)
