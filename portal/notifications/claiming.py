"""Takes the next message from the queue, and decides at the last moment whether it still goes."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, select

from portal.core import clock
from portal.core.database import db
from portal.invitations.links import link_to
from portal.invitations.queries import InvitationView, find_invitation
from portal.notifications.holds import current_hold, take_the_next_try
from portal.notifications.limits import daily_quota, next_morning, phone_rests_until
from portal.notifications.messages import IS_WAITING, Kind, Message
from portal.notifications.outcomes import Reason, SmsStatus
from portal.notifications.providers.base import Sms
from portal.notifications.reports import report_url
from portal.notifications.stops import why_stopped
from portal.notifications.texts import invitation_text, reminder_text
from portal.settings import current_settings

_LONGEST_SEND = timedelta(seconds=60)  # past any time-out: the worker must have died


@dataclass(frozen=True)
class Claim:
    message: Message
    sms: Sms | None  # none if the message was dropped or postponed instead


def claim_code() -> Claim | None:
    message = _first_due(Message.company_id.is_(None))
    if message is None:
        return None
    if clock.now() >= message.stale_at:
        return _drop(message, Reason.STALE)
    return _take(message, message.code_text or "")


def claim_invitation(after_company: UUID) -> Claim | None:
    """From the company after the given one, round and round: a long list delays nobody."""
    message = _first_due(Message.company_id > after_company) or _first_due(
        Message.company_id <= after_company
    )
    view = message and message.invitation_id and find_invitation(message.invitation_id)
    if not (message and view):
        return None
    is_reminder = message.kind is Kind.REMINDER
    if reason := _why_not_at_all(view, is_reminder):
        return _drop(message, reason)
    keeps_to_daytime = is_reminder or message.reason is Reason.NIGHT
    if keeps_to_daytime and (morning := next_morning(view.company)):
        message.postpone(morning, Reason.NIGHT)
    elif rested := phone_rests_until(view.invitation):
        message.postpone(rested, Reason.THREE_A_DAY)
    else:
        text = reminder_text if is_reminder else invitation_text
        return _take(message, text(view.company.name, link_to(view.invitation.id)))
    return Claim(message, None)


def _first_due(which: ColumnElement[bool]) -> Message | None:
    return db.session.scalar(
        select(Message)
        .where(IS_WAITING, Message.due_at <= clock.now(), which)
        .order_by(Message.company_id, Message.due_at)
        .limit(1)
        .with_for_update(skip_locked=True)
    )


def _why_not_at_all(view: InvitationView, is_reminder: bool) -> Reason | None:
    if not view.invitation.is_live:
        return Reason.ENDED
    if not view.company.is_active:
        return Reason.SUSPENDED
    if is_reminder and not view.company.reminds:
        return Reason.REMINDERS_OFF
    return why_stopped(view.invitation)


def _drop(message: Message, reason: Reason) -> Claim:
    message.advance(SmsStatus.CANCELLED, reason, clock.now())
    return Claim(message, None)


def _take(message: Message, text: str) -> Claim | None:
    quota = daily_quota(message.kind)
    if current_hold() and not (quota.left() and take_the_next_try()):
        return None
    if not quota.take(1):
        return None
    now = clock.now()
    message.attempts += 1
    message.sent_at, message.check_at = now, now + _LONGEST_SEND
    message.provider = current_settings().sms_provider
    sms = Sms(
        message.id, message.phone_number, text, message.stale_at - now, report_url(message.id)
    )
    return Claim(message, sms)
