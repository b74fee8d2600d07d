"""Takes messages from the queue to the provider, several at a time."""

from abc import abstractmethod
from functools import partial
from uuid import UUID

import structlog
from opentelemetry.trace import SpanKind

from portal.core.database import transaction
from portal.core.lanes import Lane, Task
from portal.core.metrics import SMS
from portal.core.phones import mask_phone
from portal.core.tracing import span
from portal.notifications import symptoms
from portal.notifications.claiming import Claim, claim_codes, claim_invitations
from portal.notifications.dispatching import Dispatcher
from portal.notifications.messages import Message
from portal.notifications.outcomes import SmsStatus
from portal.notifications.providers.base import Provider

SILENCES_BEFORE_A_HOLD = symptoms.SILENCES_BEFORE_A_HOLD  # its released home

log = structlog.get_logger()


class SmsLane(Lane):
    """Codes and invitations each have a lane of their own, so a code never waits for a list."""

    def __init__(self, provider: Provider | Dispatcher, width: int) -> None:
        super().__init__(width)
        self._dispatcher = provider if isinstance(provider, Dispatcher) else Dispatcher(provider)

    def _next_tasks(self, limit: int) -> list[Task]:
        with transaction():
            claims = self._claim(limit)
        return [partial(self._carry_out, claim) for claim in claims]

    @abstractmethod
    def _claim(self, limit: int) -> list[Claim]: ...

    def _carry_out(self, claim: Claim) -> None:
        with span("sms send", claim.message.traceparent, SpanKind.CLIENT) as own:
            message, detail = claim.message, None
            if claim.sms:
                message, detail = self._dispatcher.send(str(message.provider), claim.sms)
            own.set_attributes({"sms.kind": message.kind.value, "sms.status": message.status.value})
            _log_outcome(message, detail)


class CodeLane(SmsLane):
    def _claim(self, limit: int) -> list[Claim]:
        return claim_codes(limit, self._dispatcher.routes)


class InvitationLane(SmsLane):
    _last_company = UUID(int=0)

    def _claim(self, limit: int) -> list[Claim]:
        if self._dispatcher.is_resting:
            return []
        claims = claim_invitations(self._last_company, limit, self._dispatcher.routes)
        served = [claim.message.company_id for claim in claims if claim.message.company_id]
        self._last_company = max(served, default=self._last_company)
        return claims


def _log_outcome(message: Message, detail: str | None = None) -> None:
    SMS.labels(message.kind, message.status).inc()
    log.info(
        f"sms.{'postponed' if message.status is SmsStatus.QUEUED else message.status.lower()}",
        kind=message.kind,
        reason=message.reason,
        detail=detail,
        provider=message.provider,
        company_id=message.company_id,
        invitation_id=message.invitation_id,
        phone=mask_phone(message.phone_number),
    )
