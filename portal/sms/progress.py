"""How far the person has got with an invitation that waits.

Only while it waits: an answer that needed no code would show that the phone had an account.
"""

import enum
from itertools import takewhile
from uuid import UUID

from sqlalchemy import ColumnElement, and_, case, select, true, update

from portal.companies.built_once import looked_up
from portal.core import clock
from portal.core.db.session import db
from portal.invitations.answering import note_signed_in
from portal.invitations.models import IS_PENDING, Invitation, Status, has_status
from portal.sms.models import Message, is_current_in
from portal.sms.outcomes import SmsStatus


class Progress(enum.StrEnum):
    NONE = "None"
    DELIVERED = "Delivered"
    ASKED_FOR_CODE = "AskedForCode"
    SIGNED_IN = "SignedIn"


_ARRIVED = select(Message.invitation_id).where(
    Message.invitation_id == Invitation.id, Message.status == SmsStatus.DELIVERED
)
HAS_ARRIVED = looked_up(_ARRIVED)  # any SMS about the invitation


def _signs(has_arrived: ColumnElement[bool]) -> dict[Progress, ColumnElement[bool]]:
    """The furthest step first."""
    return {
        Progress.SIGNED_IN: Invitation.signed_in_at.is_not(None),
        Progress.ASKED_FOR_CODE: Invitation.code_asked_at.is_not(None),
        Progress.DELIVERED: has_arrived,
        Progress.NONE: true(),
    }


_PROGRESS = case(*((sign, step.value) for step, sign in _signs(HAS_ARRIVED).items()))
PROGRESS_WHILE_LIVE = case((has_status(Status.PENDING), _PROGRESS))


def note_progress(invitation_id: UUID, step: Progress) -> None:
    """Notes a form that was sent on the invitation's own page. Opening it changes nothing."""
    if step is Progress.SIGNED_IN:
        note_signed_in([invitation_id])
    else:
        first = update(Invitation).where(Invitation.id == invitation_id, IS_PENDING)
        db.session.execute(first.filter_by(code_asked_at=None).values(code_asked_at=clock.now()))


def stopped_at(step: Progress, company_id: UUID) -> ColumnElement[bool]:
    """As plain conditions: through a CASE, the SMS would be looked up one invitation at a time."""
    signs = _signs(_ARRIVED.where(is_current_in(company_id)).exists())
    further = takewhile(lambda each: each is not step, signs)
    return and_(has_status(Status.PENDING), signs[step], *(~signs[each] for each in further))
