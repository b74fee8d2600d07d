"""A manager sends an invitation's SMS again: the same link, the same deadline."""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import func, select

from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.errors import CompanySuspended
from portal.companies.locks import Lock
from portal.companies.models import Permission
from portal.core import clock
from portal.core.db.session import db
from portal.core.errors import RateLimited, Refusal
from portal.core.i18n import N_
from portal.invitations.errors import InvitationExpired, InvitationNotFound, NotPending
from portal.invitations.models import Invitation, Status
from portal.invitations.reading.queries import visible_views
from portal.sms.limits import daily_quota, resting_until, room_for_repeats
from portal.sms.models import IS_WAITING, Message, MessageKind, lock_waiting
from portal.sms.queueing import queue_about, sends_invitations
from portal.sms.stops import stops_by_invitation

BETWEEN_SMS = timedelta(minutes=1)


class SmsStopped(Refusal):
    code = "IDENTITY_SMS_STOPPED"
    status = 409
    message = N_("The recipient has asked for no more of these SMS")


class SmsTurnedOff(Refusal):
    code = "IDENTITY_SMS_OFF"
    status = 409
    message = N_("Invitation SMS are sent by another system, not by the portal")


class TooSoon(RateLimited):
    message = N_("An SMS has just gone. Try again in %(wait)s")


class ThreeADay(RateLimited):
    message = N_("A number gets at most three SMS a day. Try again in %(wait)s")


class AllowanceUsed(RateLimited):
    message = N_("The company has had its share of today's SMS. Try again in %(wait)s")


def resend(actor: Actor, invitation_id: UUID) -> None:
    (refusal,) = resend_each(actor, [invitation_id])
    if refusal:
        raise refusal


def resend_each(actor: Actor, invitation_ids: Collection[UUID]) -> list[Refusal | None]:
    results = resend_by_id(actor, invitation_ids, by_hand=True)
    return [*results.values(), *[InvitationNotFound()] * (len(invitation_ids) - len(results))]


def resend_by_id(
    actor: Actor, invitation_ids: Collection[UUID], *, by_hand: bool
) -> dict[UUID, Refusal | None]:
    """Resends each, or gives its refusal. Those sent `by_hand` go ahead of the company's lists."""
    access = authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
    views = visible_views(access, invitation_ids)
    if not access.company.is_active:
        raise CompanySuspended
    if not sends_invitations():
        raise SmsTurnedOff
    invitations = [views[id_].invitation for id_ in sorted(views)]  # as `queue_about` inserts
    stops, rests = stops_by_invitation(views), resting_until(invitations)
    room = room_for_repeats(actor.company_id) - _count_waiting_resends(actor.company_id)
    results = {}
    for each in invitations:
        refusal = _why_not(each, each.id in stops, rests.get(each.id), has_room=room > 0)
        results[each.id] = refusal or _resend(each, by_hand=by_hand)
        room -= results[each.id] is None
    return results


def _count_waiting_resends(company_id: UUID) -> int:
    theirs = (Message.company_id == company_id, Message.kind == MessageKind.RESEND, IS_WAITING)
    return db.session.scalars(select(func.count()).where(*theirs)).one()


def _why_not(
    invitation: Invitation, is_stopped: bool, rested: datetime | None, *, has_room: bool
) -> Refusal | None:
    now = clock.now()
    if not invitation.is_live:
        return InvitationExpired() if invitation.current_status is Status.EXPIRED else NotPending()
    if is_stopped:
        return SmsStopped()
    if rested:
        return ThreeADay(rested - now)
    if not has_room:
        return AllowanceUsed(daily_quota(MessageKind.RESEND).resets_at - now)
    return None


def _resend(invitation: Invitation, *, by_hand: bool) -> Refusal | None:
    now = clock.now()
    earlier = db.session.scalars(
        select(Message).where(Message.invitation_id == invitation.id)
    ).all()
    first = [invitation.created_at] if invitation.send_sms else []  # it may not be queued yet
    times = [*first, *(m.sent_at or m.created_at for m in earlier)]
    if recent := [time for time in times if clock.is_recent(time, BETWEEN_SMS)]:
        return TooSoon(max(recent) + BETWEEN_SMS - now)
    waiting = [m.id for m in earlier if m.is_waiting and m.kind is not MessageKind.REMINDER]
    if waiting:
        for message in lock_waiting(Message.id == waiting[0]):
            message.postpone(min(now, message.due_at), None)  # it never loses its place
            message.daytime_only, message.is_bulk = False, message.is_bulk and not by_hand
    else:
        # If the first SMS is not queued yet, this is it, and its event will find it there.
        queue_about(
            Invitation.id == invitation.id,
            MessageKind.RESEND if earlier else MessageKind.INVITATION,
            by_hand=by_hand,
        )
    return None
