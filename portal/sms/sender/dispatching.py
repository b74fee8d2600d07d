"""Makes one attempt, and draws the conclusions: for the message, and about the provider."""

import math
import time
from datetime import timedelta

from portal.core import clock
from portal.core.db.session import db, transaction
from portal.sms.models import Message, MessageKind
from portal.sms.outcomes import Channel, SmsStatus
from portal.sms.providers.base import (
    AccountFailure,
    NoAnswer,
    NotThisOneYet,
    Provider,
    SendResult,
    Sms,
    TryLater,
)
from portal.sms.providers.telegram import TELEGRAM
from portal.sms.sender.attempts import first_refused_as
from portal.sms.sender.delivery_reports import LONGEST_REFUSED, apply_report, retry
from portal.sms.sender.holds import Holds, hold_queue, release_queue
from portal.sms.sender.outage_detection import OutageDetector, Refused

_FIRST_RETRY = timedelta(seconds=5)
_LONGEST_RETRY = timedelta(minutes=15)
_PAUSE_WHEN_REFUSED_SECONDS = 1

Outcome = SendResult | TryLater | AccountFailure


class Dispatcher:
    """Sends through the providers and records the outcome. One serves all of a worker's threads."""

    def __init__(self, *providers: Provider) -> None:
        self._providers = {provider.route: provider for provider in providers}
        self._outage_detectors = {route: OutageDetector() for route in self._providers}
        self._refused_at = -math.inf

    @property
    def routes(self) -> list[str]:
        return list(self._providers)

    @property
    def is_resting(self) -> bool:
        """Whether to pause after a refusal, so a throttled provider is not offered everything."""
        return time.monotonic() < self._refused_at + _PAUSE_WHEN_REFUSED_SECONDS

    def send(self, route: str, sms: Sms) -> tuple[Message, str | None]:
        """Sends, outside a transaction.

        Returns the message as it then is, and the provider's word.
        """
        outcome: Outcome
        try:
            outcome = self._providers[route].send(sms)
        except NoAnswer as silence:
            outcome = SendResult(SmsStatus.UNKNOWN, detail=str(silence))
        except (TryLater, AccountFailure) as failure:
            outcome = failure
        detail = outcome.detail if isinstance(outcome, SendResult) else str(outcome)
        with transaction():
            message = db.session.get_one(Message, sms.id, with_for_update=True)
            message.detail = detail or message.detail
            if route == TELEGRAM:
                _settle_telegram(message, outcome)
            elif isinstance(outcome, SendResult):
                self._settle_report(route, message, outcome)
            else:
                self._settle_failure(route, message, outcome)
        return message, detail

    def _settle_report(self, route: str, message: Message, report: SendResult) -> None:
        symptoms = self._outage_detectors[route]
        symptoms.note_answer(is_silence=report.status is SmsStatus.UNKNOWN)
        if symptoms.is_an_outage:
            # Nothing Unknown is sent again, so an outage must not be offered the whole queue.
            hold_queue(f"no clear answer to several SMS in a row: {report.detail}", route)
        if report.status is SmsStatus.SENT and message.sent_at:
            symptoms.note_success(message.company_id)
            release_queue(message.sent_at, route, message.company_id)
        if report.may_be_the_account and self._blames_the_account(route, message, report):
            self._try_again(route, message)
        elif report.status is not SmsStatus.UNKNOWN or message.status is SmsStatus.QUEUED:
            apply_report(message, report)  # unless a callback has ended the doubt already

    def _blames_the_account(self, route: str, message: Message, report: SendResult) -> bool:
        held = []
        if message.kind is not MessageKind.SIGN_UP:  # a stranger chooses the number of that
            refused = Refused(report.detail, message.company_id, message.phone_number)
            held = self._outage_detectors[route].whom_to_hold(refused)
        for company_id in held:
            hold_queue(
                f"several SMS in a row were refused alike: {report.detail}", route, company_id
            )
        earlier = first_refused_as(message, report.detail)
        if held or Holds().on(route, message.company_id):
            return not earlier or clock.now() - earlier < LONGEST_REFUSED
        return not earlier and self._has_another_way(route, message)

    def _settle_failure(
        self, route: str, message: Message, failure: TryLater | AccountFailure
    ) -> None:
        self._outage_detectors[route].note_answer(is_silence=False)
        has_another_way = self._has_another_way(route, message)
        if isinstance(failure, AccountFailure):
            hold_queue(str(failure), route, rest=failure.rest)
        elif has_another_way and not isinstance(failure, NotThisOneYet):
            hold_queue(f"it cannot take SMS for now: {failure}", route)
        if not (has_another_way or isinstance(failure, NotThisOneYet)):
            self._refused_at = time.monotonic()
        self._try_again(route, message)

    def _has_another_way(self, route: str, message: Message) -> bool:
        others = [other for other in self._providers if other not in (route, TELEGRAM)]
        return bool(others and Holds().free_among(others, message.company_id))

    def _try_again(self, route: str, message: Message) -> None:
        """Plans a retry. It waits under a hold too, so that the next try is another message."""
        if message.status is not SmsStatus.QUEUED:
            return
        wait = min(_FIRST_RETRY * 2 ** min(message.attempts - 1, 10), _LONGEST_RETRY)
        if self._has_another_way(route, message) and (
            message.attempts < len(self._providers) or Holds().on(route, message.company_id)
        ):
            wait = timedelta()
        retry(message, clock.now() + wait)


def _settle_telegram(message: Message, outcome: Outcome) -> None:
    """Records Telegram's outcome. Any error leads to SMS, at worst with the same code twice."""
    if isinstance(outcome, SendResult) and outcome.status is SmsStatus.SENT and message.sent_at:
        release_queue(message.sent_at, TELEGRAM)
        apply_report(message, outcome)
        return
    status = outcome.status if isinstance(outcome, SendResult) else SmsStatus.CANCELLED
    if status is not SmsStatus.FAILED:  # it is not this number, so the next code need not wait too
        hold_queue(str(message.detail), TELEGRAM)
    if message.status is SmsStatus.QUEUED:
        retry(message, clock.now(), status)
        message.channel = Channel.SMS
