"""Twilio. A lost send stays in doubt: its list of messages has no id of ours to look for."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Any
from urllib.parse import quote
from uuid import UUID

import httpx

from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import (
    AccountFailure,
    Handed,
    Provider,
    ProviderError,
    SendResult,
    Sms,
    TryLater,
)
from portal.sms.providers.transport import ProviderAnswer, as_code, as_cost, as_id, call

_ORIGIN = "https://api.twilio.com"
_LONGEST_VALIDITY_SECONDS = 36_000
_LONGEST_SENDER_NAME = 11  # a name may start with MG too

_TEMPORARY_ERRORS = {20429, 20503, 21611}
_ACCOUNT_ERRORS = {
    20003: "wrong credentials, or the account is suspended",
    20005: "the account is not active",
    20404: "no such account",
    21212: "the sender is not valid",
    21606: "the sender cannot send SMS",
    21659: "the sender is not a Twilio number",
    21660: "the sender belongs to another account",
    21661: "the sender cannot send SMS",
    21701: "no such Messaging Service",
    21704: "the Messaging Service has no senders",
    30002: "the account is suspended",
    30454: "the trial account's limit is reached",
    63038: "the account's daily limit is reached",
}
# A country that is not enabled, a trial account, no route, a sender not valid there.
_MAY_BE_THE_ACCOUNT = {21408, 21608, 21612, 21657}
_REASONS = {
    **dict.fromkeys(_MAY_BE_THE_ACCOUNT, Reason.SENDER),
    21211: Reason.BAD_NUMBER,
    21610: Reason.BLOCKED,
    21614: Reason.BAD_NUMBER,
    30003: Reason.UNREACHABLE,
    30004: Reason.BLOCKED,
    30005: Reason.BAD_NUMBER,
    30006: Reason.BAD_NUMBER,
    30007: Reason.BLOCKED,
}
_DELIVERED = {"delivered", "read"}
_FAILED = {"failed", "undelivered", "canceled"}


class TwilioProvider(Provider):
    can_be_asked = True

    def send(self, sms: Sms) -> SendResult:
        sender = self.settings.sms_sender
        is_service = sender.startswith("MG") and len(sender) > _LONGEST_SENDER_NAME
        seconds = min(max(int(sms.valid_for.total_seconds()), 1), _LONGEST_VALIDITY_SECONDS)
        form = {
            "To": sms.phone,
            "MessagingServiceSid" if is_service else "From": sender,
            "Body": sms.text,
            "ValidityPeriod": str(seconds),
        }
        answer = self._call("POST", "Messages.json", form)
        reply = answer.json_object()
        if answer.status == HTTPStatus.CREATED and as_id(reply.get("sid")):
            return _report(reply)
        code = as_code(reply.get("code"))
        is_refused = code and answer.status == HTTPStatus.BAD_REQUEST
        if is_refused and code not in _ACCOUNT_ERRORS.keys() | _TEMPORARY_ERRORS:
            return _failed(code)
        raise _error(answer)

    def ask(self, messages: Sequence[Handed]) -> Iterator[tuple[UUID, SendResult]]:
        for message in messages:
            if message.provider_id is None:
                continue
            answer = self._call("GET", f"Messages/{message.provider_id}.json")
            reply = answer.json_object()
            if answer.status == HTTPStatus.OK and reply.get("sid") == message.provider_id:
                yield message.id, _report(reply)
            elif answer.status != HTTPStatus.NOT_FOUND:  # one deleted record must not stop the rest
                raise _error(answer)

    def _call(
        self, method: str, resource: str, form: dict[str, str] | None = None
    ) -> ProviderAnswer:
        settings = self.settings
        origin = settings.sms_url.rstrip("/") or _ORIGIN
        url = f"{origin}/2010-04-01/Accounts/{quote(settings.sms_username, safe='')}/{resource}"
        account = b64encode(f"{settings.sms_username}:{settings.sms_password}".encode())
        headers = {"Authorization": f"Basic {account.decode()}"}
        request = httpx.Request(method, url, data=form, headers=headers)
        return call(request, settings.sms_timeout_seconds)


def _report(message: dict[str, Any]) -> SendResult:
    status, sid = str(message.get("status")), message["sid"]
    if status in _FAILED:
        return _failed(as_code(message.get("error_code")), sid)
    reached = SmsStatus.DELIVERED if status in _DELIVERED else SmsStatus.SENT
    return SendResult(
        reached, provider_id=sid, cost=as_cost(message.get("price"), message.get("price_unit"))
    )


def _failed(code: int | None, sid: str | None = None) -> SendResult:
    reason = _REASONS.get(code or 0, Reason.REJECTED)
    return SendResult(
        SmsStatus.FAILED,
        reason,
        sid,
        f"error {code}" if code else None,
        may_be_the_account=code in _MAY_BE_THE_ACCOUNT,
    )


def _error(answer: ProviderAnswer) -> ProviderError:
    code = as_code(answer.json_object().get("code"))
    if code in _ACCOUNT_ERRORS:
        return AccountFailure(f"error {code}: {_ACCOUNT_ERRORS[code]}")
    if code in _TEMPORARY_ERRORS:
        return TryLater(f"error {code}")
    return answer.unexpected()
