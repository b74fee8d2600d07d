"""Takes messages from the queue to the provider, several at a time."""

import math
import time
from abc import abstractmethod
from collections import deque
from datetime import timedelta
from functools import partial
from uuid import UUID

import structlog
from opentelemetry.trace import SpanKind

from portal.core import clock
from portal.core.database import db, transaction
from portal.core.lanes import Lane, Task
from portal.core.metrics import SMS
from portal.core.phones import mask_phone
from portal.core.tracing import span
from portal.notifications.claiming import Claim, claim_codes, claim_invitations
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
SILENCES_BEFORE_A_HOLD = 5

log = structlog.get_logger()


class SmsLane(Lane):
    """Codes and invitations each have a lane of their own, so a code never waits for a list."""

    def __init__(self, provider: Provider, width: int) -> None:
        super().__init__(width)
        self._provider = provider
        self._refused_at = -math.inf
        self._latest_silences: deque[bool] = deque(maxlen=SILENCES_BEFORE_A_HOLD)

    def _next_tasks(self, limit: int) -> list[Task]:
        with transaction():
            claims = self._claim(limit)
        return [partial(self._carry_out, claim) for claim in claims]

    @abstractmethod
    def _claim(self, limit: int) -> list[Claim]: ...

    def _carry_out(self, claim: Claim) -> None:
        with span("sms send", claim.message.traceparent, SpanKind.CLIENT) as own:
            message, detail = self._send(claim.sms) if claim.sms else (claim.message, None)
            own.set_attributes({"sms.kind": message.kind.value, "sms.status": message.status.value})
            _log_outcome(message, detail)

    def _send(self, sms: Sms) -> tuple[Message, str | None]:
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
        with transaction():
            message = db.session.get_one(Message, sms.id, with_for_update=True)
            _settle(message, outcome)
            if is_silence and is_outage:
                hold_queue(f"no clear answer to several SMS in a row: {detail}")
        return message, detail


class CodeLane(SmsLane):
    def _claim(self, limit: int) -> list[Claim]:
        return claim_codes(limit)


class InvitationLane(SmsLane):
    _last_company = UUID(int=0)

    def _claim(self, limit: int) -> list[Claim]:
        if time.monotonic() < self._refused_at + _PAUSE_WHEN_REFUSED_SECONDS:
            return []  # or a throttled provider would be offered the whole queue at once
        claims = claim_invitations(self._last_company, limit)
        served = [claim.message.company_id for claim in claims if claim.message.company_id]
        self._last_company = max(served, default=self._last_company)
        return claims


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
