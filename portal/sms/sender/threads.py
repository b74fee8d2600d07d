"""Takes messages from the queue to the provider, several at a time."""

from abc import abstractmethod
from functools import partial
from uuid import UUID

import structlog
from opentelemetry.trace import SpanKind

from portal.core.call_pool import CallPool, Task
from portal.core.db.session import transaction
from portal.core.phones import mask_phone
from portal.core.telemetry.metrics import SMS
from portal.core.telemetry.tracing import span
from portal.sms.models import Message
from portal.sms.outcomes import SmsStatus
from portal.sms.providers.base import Provider
from portal.sms.sender.claiming import Claim, claim_codes, claim_invitations
from portal.sms.sender.dispatching import Dispatcher

log = structlog.get_logger()


class SmsSender(CallPool):
    """Sends one kind of SMS. Codes have their own threads, so they never wait for a list."""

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


class CodeSender(SmsSender):
    def _claim(self, limit: int) -> list[Claim]:
        return claim_codes(limit, self._dispatcher.routes)


class InvitationSender(SmsSender):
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
