"""Finds out what became of messages that left: by callback, by asking, or by giving up."""

import hmac
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from uuid import UUID

import structlog
from sqlalchemy import func, select

from portal.core import clock
from portal.core.db.session import NOW, db, is_one_of, transaction
from portal.core.signing import keyed_hash
from portal.core.telemetry.metrics import SMS_FAILED
from portal.settings import current_settings
from portal.sms.limits import daily_quota
from portal.sms.models import Message
from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import AccountFailure, Handed, Provider, ProviderError, SendResult
from portal.sms.sender.attempts import close_attempt, first_refused_as
from portal.sms.sender.holds import Holds, hold_queue, release_queue
from portal.sms.sender.outage_detection import REFUSALS_BEFORE_A_HOLD

REPORTS_PATH = "/sms/reports"
LONGEST_REFUSED = timedelta(days=1)  # under a hold: time enough for the operator to mend it

_SOONEST_CHECK, _LATEST_CHECK = timedelta(seconds=10), timedelta(hours=1)
_GIVE_UP_AFTER = timedelta(days=3)
_SURELY_THERE_AFTER = timedelta(minutes=2)  # till then, "never got it" may mean "not yet"
_REFUSALS_COUNT_FOR = timedelta(hours=1)
_BATCH_SIZE = 50
_RECORD_EVERY = timedelta(seconds=1)
_FAILURES_A_BATCH = 3  # one bad answer must not hide the rest, nor an outage be asked 50 times

_DUE = select(Message).where(Message.check_at <= NOW)
A_CHECK_IS_DUE = _DUE.exists()

log = structlog.get_logger()


def report_url(message_id: UUID) -> str:
    return f"{current_settings().base_url}{REPORTS_PATH}/{message_id}/{_signature(message_id)}"


def is_signed(message_id: UUID, signature: str) -> bool:
    return hmac.compare_digest(_signature(message_id).encode(), signature.encode())


def record_report(message_id: UUID, report: SendResult) -> None:
    message = db.session.get(Message, message_id, with_for_update=True)
    if message and message.sent_at:
        apply_report(message, report)


def apply_report(message: Message, report: SendResult, asked_at: datetime | None = None) -> None:
    """Applies a report to a locked message. An answer is true as of when it was asked for."""
    now = clock.now()
    age = _age(message, asked_at or now)
    message.provider_id = message.provider_id or report.provider_id
    message.cost = report.cost or message.cost
    if not (message.settled_at and report.status is SmsStatus.SENT):  # "taken" may come last
        message.detail = report.detail or message.detail
    if report.status is SmsStatus.UNKNOWN and message.status is SmsStatus.SENT:
        message.status, message.check_at = SmsStatus.UNKNOWN, None  # and it will never be known
    elif report.status is not SmsStatus.QUEUED:
        _advance(message, report.status, report.reason)
    elif report.may_be_the_account and not message.settled_at:  # taken, and then not paid for
        hold_queue(str(report.detail), str(message.provider))
        _send_again(message)
    elif message.status is SmsStatus.UNKNOWN and age > _SURELY_THERE_AFTER:
        _send_again(message)  # the provider is sure that it never got it


def _advance(message: Message, status: SmsStatus, reason: Reason | None) -> None:
    now = clock.now()
    if not message.advance(status, reason, now):
        return
    if status is SmsStatus.FAILED:
        SMS_FAILED.inc()
    if not message.settled_at:
        message.check_at = None if message.is_a_code else now + _SOONEST_CHECK


def _send_again(message: Message) -> None:
    if message.invitation_id or message.text:
        retry(message, clock.now())
    else:  # a digest, whose text was wiped when it left
        _advance(message, SmsStatus.FAILED, Reason.REJECTED)


def retry(message: Message, at: datetime, outcome: SmsStatus = SmsStatus.CANCELLED) -> None:
    """Queues again a message that certainly did not leave as an SMS, and so cost nothing."""
    daily_quota(message.kind).give_back(1)
    close_attempt(message, outcome)
    message.postpone(at, Reason.RETRYING)


def check_next_batch(provider: Provider, others: Collection[str] = ()) -> bool:
    """Checks on due messages, except the `others` routes', and says whether to go on."""
    with transaction():
        due = _DUE.order_by(Message.check_at)
        if others:
            due = due.where(Message.provider.not_in(others) | Message.provider.is_(None))
        messages = db.session.scalars(
            due.limit(_BATCH_SIZE).with_for_update(skip_locked=True)
        ).all()
        questions = [question for message in messages if (question := _look_at(message, provider))]
        if questions and Holds().on(provider.route):  # asking could earn a block
            questions = []
    reports: dict[UUID, SendResult] = {}
    asked_at = clock.now()
    failures, size = 0, provider.messages_a_question
    for start in range(0, len(questions), size):
        try:
            reports.update(provider.ask(questions[start : start + size]))
        except ProviderError as error:
            log.warning("sms.status_unavailable", detail=str(error))
            failures += 1
            if isinstance(error, AccountFailure) and error.rest:
                with transaction():
                    hold_queue(str(error), provider.route, rest=error.rest)
                break
            if failures == _FAILURES_A_BATCH:
                break
        if clock.now() - asked_at > _RECORD_EVERY:
            _record_answers(reports, asked_at, provider.route)
            reports, asked_at = {}, clock.now()
    _record_answers(reports, asked_at, provider.route)
    return bool(messages) and not failures


def _record_answers(reports: Mapping[UUID, SendResult], asked_at: datetime, route: str) -> None:
    """Applies the answers. A message that someone else has locked is asked about again later."""
    if not reports:
        return
    answered = select(Message).where(
        is_one_of(Message.id, reports),
        # Or the answer is about an earlier attempt.
        (Message.sent_at <= asked_at) | (Message.sent_at > clock.horizon()),
        Message.provider == route,
    )
    with transaction():
        delivered = {}
        messages = db.session.scalars(answered.with_for_update(skip_locked=True))
        # Refusals of the sender go last, since one delivery shows that it is not refused for all.
        for message in sorted(messages, key=lambda each: reports[each.id].reason is Reason.SENDER):
            report = reports[message.id]
            if report.reason is Reason.SENDER and _holds_for_the_sender(message, report, route):
                message.detail = report.detail
                _send_again(message)
                continue
            apply_report(message, report, asked_at)
            if report.status is SmsStatus.DELIVERED and message.sent_at:
                delivered[message.company_id] = message.sent_at
        for company_id, sent_at in delivered.items():
            release_queue(sent_at, route, company_id, is_delivered=True)


def _holds_for_the_sender(message: Message, report: SendResult, route: str) -> bool:
    """Holds a company's SMS if the sender's name is refused for all, and not by one operator.

    Says whether this message should go again.
    """
    if message.settled_at or message.company_id is None:
        return False
    is_held = any(hold.needs_a_delivery_until for hold in Holds().on(route, message.company_id))
    if not (is_held or _only_refusals_lately(message, route)):
        return False
    hold_queue(str(report.detail), route, message.company_id, needs_a_delivery=True)
    earlier = first_refused_as(message, report.detail)
    return not earlier or clock.now() - earlier < LONGEST_REFUSED


def _only_refusals_lately(message: Message, route: str) -> bool:
    counts = select(
        func.count(Message.phone_number.distinct()).filter(Message.reason == Reason.SENDER),
        func.count().filter(Message.status == SmsStatus.DELIVERED),
    ).where(
        Message.company_id == message.company_id,
        Message.sent_at > (message.sent_at or clock.now()) - _REFUSALS_COUNT_FOR,
        Message.provider == route,
        Message.phone_number != message.phone_number,
    )
    refused, delivered = db.session.execute(counts).one()
    return refused + 1 >= REFUSALS_BEFORE_A_HOLD and not delivered


def _look_at(message: Message, provider: Provider) -> Handed | None:
    """Sets the time of the next look, and returns what to ask the provider now, if anything."""
    now = clock.now()
    age = _age(message, now)
    message.advance(SmsStatus.UNKNOWN, None, now)  # still Queued means that its worker died
    is_ours = provider.can_be_asked and message.provider == provider.route
    if not is_ours or message.is_a_code or age > _GIVE_UP_AFTER:
        message.check_at = None
        return None
    if -clock.TOLERANCE <= age < provider.between_questions:
        message.check_at = now - age + provider.between_questions
        return None
    message.check_at = now + min(max(age / 2, provider.between_questions), _LATEST_CHECK)
    return Handed(message.id, message.phone_number, message.provider_id, now - age)


def _age(message: Message, at: datetime) -> timedelta:
    return at - (message.sent_at or message.created_at)


def _signature(message_id: UUID) -> str:
    return keyed_hash("sms report", str(message_id)).hex()[:32]
