"""Takes messages from the queue, and decides at the last moment whether each still goes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, select, update

from portal.companies.locks import get_company
from portal.companies.models import CompanyInfo
from portal.core import clock
from portal.core.db.session import NOW, db
from portal.invitations.links import link_to
from portal.invitations.reading.queries import views_unchecked
from portal.invitations.reading.views import InvitationView
from portal.sms import direct
from portal.sms.limits import daily_quota, next_morning, resting_until, room_for_repeats
from portal.sms.models import IS_WAITING, Message, MessageKind
from portal.sms.outcomes import Channel, Reason, SmsStatus
from portal.sms.providers.base import Sms
from portal.sms.providers.telegram import TELEGRAM
from portal.sms.sender.delivery_reports import report_url
from portal.sms.sender.routing import Router
from portal.sms.stops import stops_by_invitation
from portal.sms.texts import invitation_text, parts_of, reminder_text

LONGEST_SEND = timedelta(seconds=60)  # past any time-out: the worker must have died
_LOOK_AGAIN = timedelta(minutes=15)

_DUE = select(Message).where(IS_WAITING, Message.due_at <= NOW)
A_CODE_IS_DUE = _DUE.where(Message.company_id.is_(None)).exists()
AN_INVITATION_IS_DUE = _DUE.where(Message.company_id.is_not(None)).exists()


@dataclass(frozen=True)
class Claim:
    message: Message
    sms: Sms | None  # none if the message was dropped or postponed instead


def claim_codes(limit: int, routes: Sequence[str]) -> list[Claim]:
    dropped, texts = [], defaultdict[MessageKind, dict[Message, str]](dict)
    # Telegram's come first, or they would stand behind the codes that a hold on SMS keeps.
    for message in _due(Message.company_id.is_(None), limit, Message.channel != Channel.TELEGRAM):
        if clock.now() >= message.stale_at:
            dropped.append(_drop(message, Reason.STALE))
        elif message.kind is MessageKind.SIGN_UP and not daily_quota(message.kind).left():
            dropped.append(_drop(message, Reason.DAY_USED))  # or sign-in codes would wait behind it
        else:
            texts[message.kind][message] = message.text or ""
    return dropped + [claim for kind in texts for claim in _take(texts[kind], kind, Router(routes))]


def claim_invitations(after_company: UUID, limit: int, routes: Sequence[str]) -> list[Claim]:
    """Claims due SMS from the company after the given one, so that a long list delays nobody."""
    router = Router(routes)
    may_go = Message.company_id.not_in(router.holds.companies_that_wait(router.sms_routes))
    later, earlier = Message.company_id > after_company, Message.company_id <= after_company
    due = _due(later & may_go, limit) or _due(earlier & may_go, limit)
    if not due:
        return []
    about = {m: m.invitation_id for m in _one_to_a_phone(due) if m.invitation_id}
    views = views_unchecked(about.values())
    invitations = [view.invitation for view in views.values()]
    stops, rests = stops_by_invitation(views), resting_until(invitations)

    repeats = {m for m in about if m.kind is not MessageKind.INVITATION}
    room = {id_: room_for_repeats(id_) for id_ in {views[about[m]].company.id for m in repeats}}

    held_back, texts = _judge_direct([m for m in due if m.kind in direct.KINDS])
    for news in (
        message for message in due if message.kind in (MessageKind.DIGEST, MessageKind.NOTICE)
    ):
        if clock.now() >= news.stale_at:
            held_back.append(_drop(news, Reason.STALE))
        elif news.kind is MessageKind.NOTICE and (morning := _next_morning_for(news)):
            held_back.append(_postpone(news, morning, Reason.NIGHT))
        else:
            texts[news] = news.text or ""
    for message, id_ in about.items():
        view, is_reminder = views[id_], message.kind is MessageKind.REMINDER
        if reason := _why_not_at_all(view, is_reminder) or stops.get(id_):
            held_back.append(_drop(message, reason))
        elif wait := _wait_for_the_company(message, view.company):
            held_back.append(wait)
        elif rested := rests.get(id_):
            held_back.append(_postpone(message, rested, Reason.THREE_A_DAY))
        elif message in repeats and room[view.company.id] <= 0:
            tomorrow = daily_quota(message.kind).resets_at
            message.daytime_only = True  # the day renews in the night
            held_back.append(_postpone(message, tomorrow, Reason.ALLOWANCE_USED))
        else:
            if message in repeats:
                room[view.company.id] -= 1
            text = reminder_text if is_reminder else invitation_text
            texts[message] = text(view.company.name_in_sms, link_to(id_), view.invitation.locale)
    taken = _take(texts, MessageKind.INVITATION, router)
    if texts and not taken and not daily_quota(MessageKind.INVITATION).left():
        _keep_for_the_morning()
    return held_back + taken


def _judge_direct(messages: Sequence[Message]) -> tuple[list[Claim], dict[Message, str]]:
    """Those that are dropped or postponed, and the texts of those that go."""
    held_back, texts = [], {}
    for company_id in {message.company_id for message in messages if message.company_id}:
        company, theirs = (
            get_company(company_id),
            [m for m in messages if m.company_id == company_id],
        )
        dropped = direct.why_not_at_all(company_id, theirs)
        for message in theirs:
            if message in dropped:
                held_back.append(_drop(message, dropped[message]))
            elif wait := _wait_for_the_company(message, company):
                held_back.append(wait)
            else:
                texts[message] = message.text or ""
    return held_back, texts


def _wait_for_the_company(message: Message, company: CompanyInfo) -> Claim | None:
    """Postpones the message if its company is stopped, or it is night there."""
    if company.sms_are_paused or not company.is_active:
        return _postpone(message, clock.now() + _LOOK_AGAIN, Reason.PAUSED)
    morning = message.daytime_only and next_morning(company)
    return _postpone(message, morning, Reason.NIGHT) if morning else None


def _next_morning_for(message: Message) -> datetime | None:
    return next_morning(get_company(message.company_id)) if message.company_id else None


def _keep_for_the_morning() -> None:
    """Makes companies' waiting SMS daytime-only, since the daily limit renews in the night.

    They stay due, so that raising the limit frees them.
    """
    held = select(Message.id).where(
        IS_WAITING, Message.company_id.is_not(None), ~Message.daytime_only
    )
    unlocked = Message.id.in_(held.with_for_update(skip_locked=True))
    db.session.execute(update(Message).where(unlocked).values(daytime_only=True))


def _due(
    which: ColumnElement[bool], limit: int, *first_by: ColumnElement[bool]
) -> Sequence[Message]:
    return db.session.scalars(
        _DUE.where(which)
        .order_by(*first_by, Message.company_id, Message.is_bulk, Message.due_at)
        .limit(limit)
        .with_for_update(skip_locked=True)
    ).all()


def _one_to_a_phone(messages: Sequence[Message]) -> list[Message]:
    """The first message to each phone. The next claim then counts it towards the daily three."""
    first: dict[object, Message] = {}
    for message in messages:
        first.setdefault((message.company_id, message.phone_number), message)
    return list(first.values())


def _why_not_at_all(view: InvitationView, is_reminder: bool) -> Reason | None:
    if not view.invitation.is_live:
        return Reason.ENDED
    if is_reminder and not view.company.reminds:
        return Reason.REMINDERS_OFF
    return None


def _drop(message: Message, reason: Reason) -> Claim:
    message.advance(SmsStatus.CANCELLED, reason, clock.now())
    return Claim(message, None)


def _postpone(message: Message, until: datetime, reason: Reason) -> Claim:
    message.postpone(until, reason)
    return Claim(message, None)


def _take(texts: Mapping[Message, str], kind: MessageKind, router: Router) -> list[Claim]:
    """Claims as many of the messages as holds and the daily limit let go."""
    quota = daily_quota(kind)
    if not texts or (router.holds.all and not quota.left()):  # or a held provider's try is wasted
        return []
    routed = [(message, route) for message in texts if (route := router.route_for(message))]
    count = len(routed)
    while count and not quota.take(count):
        count //= 2
    return [_hand_over(message, texts[message], route) for message, route in routed[:count]]


def _hand_over(message: Message, text: str, route: str) -> Claim:
    now, is_an_sms = clock.now(), route != TELEGRAM
    message.attempts, message.parts = message.attempts + 1, parts_of(text) if is_an_sms else 0
    message.sent_at, message.check_at = now, now + LONGEST_SEND
    message.provider, message.channel = route, Channel.SMS if is_an_sms else Channel.TELEGRAM
    lifetime, reports_to = message.stale_at - now, report_url(message.id)
    return Claim(
        message,
        Sms(message.id, message.phone_number, text, lifetime, reports_to, message.asked_from),
    )
