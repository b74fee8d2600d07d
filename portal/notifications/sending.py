"""Takes messages from the queue to the provider, several at a time."""

import math
import time
from abc import ABC, abstractmethod
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import timedelta
from uuid import UUID

import structlog
from flask import current_app
from flask.ctx import AppContext

from portal.core import clock
from portal.core.database import db, transaction
from portal.core.metrics import SMS
from portal.core.phones import mask_phone
from portal.notifications.claiming import Claim, claim_code, claim_invitation
from portal.notifications.holds import hold_queue, release_queue
from portal.notifications.messages import Message
from portal.notifications.outcomes import SmsStatus
from portal.notifications.providers.base import (
    AccountFailure,
    NoAnswer,
    Provider,
    Report,
    Sms,
    TryLater,
)
from portal.notifications.reports import apply_report, retry

_FIRST_RETRY = timedelta(seconds=5)
_LONGEST_RETRY = timedelta(minutes=15)
_PAUSE_WHEN_REFUSED_SECONDS = 1
_LOOK_AGAIN_SECONDS = 0.1
SILENCES_BEFORE_A_HOLD = 5

log = structlog.get_logger()


class Lane(ABC):
    """Codes and invitations each have a lane of their own, so a code never waits for a list."""

    def __init__(self, provider: Provider, width: int) -> None:
        self._provider = provider
        self._width = width
        self._threads = ThreadPoolExecutor(width, "sms")
        self._in_flight: set[Future[None]] = set()
        self._refused_at = -math.inf
        self._latest_silences: deque[bool] = deque(maxlen=SILENCES_BEFORE_A_HOLD)

    def step(self) -> bool:
        """Starts one send, or waits a moment for those in flight. False when there is neither."""
        for finished in [send for send in self._in_flight if send.done()]:
            self._in_flight.remove(finished)
            finished.result()
        if len(self._in_flight) < self._width:
            with transaction():
                claim = self._claim()
            if claim and claim.sms:
                context = current_app.app_context()
                self._in_flight.add(self._threads.submit(self._send, context, claim.sms))
            elif claim:
                _log_outcome(claim.message)
            if claim:
                return True
        if not self._in_flight:
            return False
        wait(self._in_flight, _LOOK_AGAIN_SECONDS, FIRST_COMPLETED)
        return True

    def close(self) -> None:
        self._threads.shutdown()

    @abstractmethod
    def _claim(self) -> Claim | None: ...

    def _send(self, context: AppContext, sms: Sms) -> None:
        outcome: Report | TryLater | AccountFailure
        try:
            outcome = self._provider.send(sms)
        except NoAnswer as silence:
            outcome = Report(SmsStatus.UNKNOWN, detail=str(silence))
        except (TryLater, AccountFailure) as failure:
            outcome = failure
            self._refused_at = time.monotonic()
        is_silence = isinstance(outcome, Report) and outcome.status is SmsStatus.UNKNOWN
        self._latest_silences.append(is_silence)
        # Nothing Unknown is sent again, so an outage must not be offered the whole queue.
        is_outage = self._latest_silences.count(True) == SILENCES_BEFORE_A_HOLD
        detail = outcome.detail if isinstance(outcome, Report) else str(outcome)
        with context:
            with transaction():
                message = db.session.get_one(Message, sms.id, with_for_update=True)
                _settle(message, outcome)
                if is_silence and is_outage:
                    hold_queue(f"no clear answer to several SMS in a row: {detail}")
            _log_outcome(message, detail)


class CodeLane(Lane):
    def _claim(self) -> Claim | None:
        return claim_code()


class InvitationLane(Lane):
    _last_company = UUID(int=0)

    def _claim(self) -> Claim | None:
        if time.monotonic() < self._refused_at + _PAUSE_WHEN_REFUSED_SECONDS:
            return None  # or a throttled provider would be offered the whole queue at once
        claim = claim_invitation(self._last_company)
        if claim and claim.message.company_id:
            self._last_company = claim.message.company_id
        return claim


def _settle(message: Message, outcome: Report | TryLater | AccountFailure) -> None:
    now = clock.now()
    if isinstance(outcome, Report):
        if outcome.status is SmsStatus.SENT and message.sent_at:
            release_queue(proven_at=message.sent_at)
        apply_report(message, outcome)
        return
    if isinstance(outcome, AccountFailure):
        hold_queue(str(outcome))
    if message.status is SmsStatus.QUEUED:
        back_off = min(_FIRST_RETRY * 2 ** min(message.attempts - 1, 10), _LONGEST_RETRY)
        # Under a hold too, so that the next try is another message in case this one is at fault.
        retry(message, now + back_off)


def _log_outcome(message: Message, detail: str | None = None) -> None:
    SMS.labels(message.kind, message.status).inc()
    log.info(
        f"sms.{'postponed' if message.status is SmsStatus.QUEUED else message.status.lower()}",
        kind=message.kind,
        reason=message.reason,
        detail=detail,
        company_id=message.company_id,
        invitation_id=message.invitation_id,
        phone=mask_phone(message.phone_number),
    )
