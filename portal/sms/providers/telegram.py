"""Telegram Gateway. It takes a code and no text, so it carries nothing else."""

import re
from http import HTTPStatus

import httpx

from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import AccountFailure, Provider, SendResult, Sms
from portal.sms.providers.transport import as_cost, as_id, as_object, call

TELEGRAM = "telegram"

_LONGEST_WAIT_SECONDS = 3  # an SMS is still to follow
_SHORTEST_TTL, _LONGEST_TTL = 30, 3600


class TelegramProvider(Provider):
    def send(self, sms: Sms) -> SendResult:
        """Sends the code, with no `checkSendAbility` first: the send tells if it cannot go."""
        settings, (code, *_) = self.settings, re.findall(r"\d{6}", sms.text)
        ttl = min(max(int(sms.valid_for.total_seconds()), _SHORTEST_TTL), _LONGEST_TTL)
        request = httpx.Request(
            "POST",
            f"{settings.telegram_gateway_url.rstrip('/')}/sendVerificationMessage",
            headers={"Authorization": f"Bearer {settings.telegram_gateway_token}"},
            json={"phone_number": sms.phone, "code": code, "ttl": ttl},
        )
        answer = call(request, min(settings.sms_timeout_seconds, _LONGEST_WAIT_SECONDS))
        reply = answer.json_object()
        if answer.status == HTTPStatus.OK and reply.get("ok") is True:
            result = as_object(reply.get("result"))
            cost = as_cost(result.get("request_cost"), "USD")
            return SendResult(
                SmsStatus.SENT, provider_id=as_id(result.get("request_id")), cost=cost
            )
        if reply.get("ok") is not False:
            raise answer.unexpected()
        # It publishes no list of errors. Only a name with no digit is safe to log.
        named = re.match(r"[A-Z_]{1,60}", str(reply.get("error")))
        error = named[0] if named else "an unnamed error"
        if error.startswith(("ACCESS_TOKEN", "BALANCE")):
            raise AccountFailure(error)
        return SendResult(SmsStatus.FAILED, Reason.REJECTED, detail=error)
