"""How far the person has got with an invitation that waits.

Only while it waits: an answer that needed no code would show that the phone had an account.
"""

import enum
from itertools import takewhile
from uuid import UUID

from sqlalchemy import ColumnElement, and_, case, exists, true, update

from portal.core import clock
from portal.core.database import db
from portal.invitations.model import IS_PENDING, Invitation, Status, has_status
from portal.notifications.messages import Message, is_current_in
from portal.notifications.outcomes import SmsStatus


class Progress(enum.StrEnum):
    NONE = "None"
    DELIVERED = "Delivered"
    ASKED_FOR_CODE = "AskedForCode"
    SIGNED_IN = "SignedIn"


def _signs(*of_the_sms: ColumnElement[bool]) -> dict[Progress, ColumnElement[bool]]:
    """The furthest step first."""
    its_sms = exists().where(Message.invitation_id == Invitation.id, *of_the_sms)
    return {
        Progress.SIGNED_IN: Invitation.signed_in_at.is_not(None),
        Progress.ASKED_FOR_CODE: Invitation.code_asked_at.is_not(None),
        Progress.DELIVERED: its_sms.where(Message.status == SmsStatus.DELIVERED),
        Progress.NONE: true(),
    }


_PROGRESS = case(*((sign, step.value) for step, sign in _signs().items()))
PROGRESS_WHILE_LIVE = case((has_status(Status.PENDING), _PROGRESS))


def note_progress(invitation_id: UUID, step: Progress) -> None:
    """For a form sent on the invitation's own page. Opening it changes nothing."""
    column = Invitation.signed_in_at if step is Progress.SIGNED_IN else Invitation.code_asked_at
    first = update(Invitation).where(Invitation.id == invitation_id, IS_PENDING, column.is_(None))
    db.session.execute(first.values({column: clock.now()}))


def stopped_at(step: Progress, company_id: UUID) -> ColumnElement[bool]:
    """As plain conditions: through a CASE, the SMS would be looked up one invitation at a time."""
    signs = _signs(is_current_in(company_id))
    further = takewhile(lambda each: each is not step, signs)
    return and_(has_status(Status.PENDING), signs[step], *(~signs[each] for each in further))
