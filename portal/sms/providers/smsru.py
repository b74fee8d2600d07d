"""SMS.ru. It knows a message only by the id in its own answer, so a lost send stays in doubt."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from ipaddress import ip_address
from typing import Any
from uuid import UUID

import httpx

from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import (
    AccountFailure,
    Handed,
    NoAnswer,
    NotThisOneYet,
    Provider,
    SendResult,
    Sms,
    TryLater,
)
from portal.sms.providers.transport import (
    MINUTES_A_DAY,
    as_code,
    as_cost,
    as_id,
    as_object,
    call,
    lifetime_minutes,
)

_ORIGIN = "https://sms.ru"
_IDS_A_QUESTION = 100

_OK = 100
_NO_ROUTE = 150
_FIRST_ERROR = 200
_TEMPORARY_ERRORS = {220, 500}
_AGAINST_THE_ADDRESS = {501, 502, 505, 506}  # of whoever asked for a code
_BRIEF_LIMITS = {231, 233, 503, 504, 509}  # on one number, country or address
ACCOUNT_ERRORS = {
    200: "wrong API key",
    201: "no money",
    204: "the sender name is not approved",
    206: "the account's daily limit is reached",
    221: "the account has no sender name",
    222: "the account may send only its templates",
    300: "wrong credentials",
    301: "wrong credentials",
    302: "the account is not confirmed",
}
_SENDER_NOT_APPROVED = 204
_REFUSALS = {
    202: Reason.BAD_NUMBER,
    _SENDER_NOT_APPROVED: Reason.SENDER,
    209: Reason.BLOCKED,
    215: Reason.BLOCKED,
    230: Reason.NUMBER_LIMIT,
    232: Reason.NUMBER_LIMIT,
}

_STATUSES = {
    -1: (SmsStatus.UNKNOWN, None),  # it has no such message
    100: (SmsStatus.SENT, None),
    101: (SmsStatus.SENT, None),
    102: (SmsStatus.SENT, None),
    103: (SmsStatus.DELIVERED, None),
    104: (SmsStatus.FAILED, Reason.UNREACHABLE),
    105: (SmsStatus.FAILED, Reason.REJECTED),
    106: (SmsStatus.FAILED, Reason.REJECTED),
    107: (SmsStatus.FAILED, Reason.REJECTED),
    108: (SmsStatus.FAILED, Reason.REJECTED),
    110: (SmsStatus.DELIVERED, None),  # and read
    **dict.fromkeys((130, 131, 132), (SmsStatus.FAILED, Reason.NUMBER_LIMIT)),
    _NO_ROUTE: (SmsStatus.FAILED, Reason.REJECTED),
}


class _AddressRefused(NotThisOneYet):
    pass


class SmsRuProvider(Provider):
    can_be_asked = True
    messages_a_question = _IDS_A_QUESTION

    def send(self, sms: Sms) -> SendResult:
        try:
            return self._send(sms)
        except _AddressRefused:  # an office or a VPN, which the portal's own limits have let by
            if not _is_public(sms.asked_from):
                raise
            return self._send(replace(sms, asked_from=None))

    def _send(self, sms: Sms) -> SendResult:
        fields = {"to": sms.phone.removeprefix("+"), "msg": sms.text}
        if self.settings.sms_sender:
            fields["from"] = self.settings.sms_sender
        if _is_public(sms.asked_from):  # for its own checks against fraud
            fields["ip"] = str(sms.asked_from)
        # Only where it matters: a ttl forfeits the refund for an undelivered SMS.
        if (minutes := lifetime_minutes(sms.valid_for)) < MINUTES_A_DAY:
            fields["ttl"] = str(minutes)
        code, recipients = self._post("send", fields)
        if code == _OK and len(recipients) == 1:  # which says nothing yet about the recipient
            recipient = as_object(*recipients.values())
            code = as_code(recipient.get("status_code")) or 0
            if code == _OK:
                return SendResult(
                    SmsStatus.SENT,
                    provider_id=as_id(recipient.get("sms_id")),
                    cost=as_cost(recipient.get("cost"), "RUB"),
                )
            if code != _SENDER_NOT_APPROVED:  # here, by this number's operator alone
                _raise_unless_about_the_message(code)
        if code < _FIRST_ERROR and code != _NO_ROUTE:
            raise NoAnswer("nothing certain about the recipient in the answer")
        return SendResult(
            SmsStatus.FAILED,
            _REFUSALS.get(code, Reason.REJECTED),
            detail=f"code {code}",
            may_be_the_account=code == _SENDER_NOT_APPROVED,
        )

    def ask(self, messages: Sequence[Handed]) -> Iterator[tuple[UUID, SendResult]]:
        known = [(message.provider_id, message.id) for message in messages if message.provider_id]
        for start in range(0, len(known), _IDS_A_QUESTION):
            batch = dict(known[start : start + _IDS_A_QUESTION])
            code, entries = self._post("status", {"sms_id": ",".join(batch)})
            if code != _OK:
                raise NoAnswer(f"code {code}")
            for provider_id, message_id in batch.items():
                entry = as_object(entries.get(provider_id))
                if (status := as_code(entry.get("status_code"))) in _STATUSES:
                    cost = as_cost(entry.get("cost"), "RUB")
                    yield (
                        message_id,
                        SendResult(*_STATUSES[status], detail=f"code {status}", cost=cost),
                    )

    def _post(self, method: str, fields: dict[str, str]) -> tuple[int, dict[str, Any]]:
        """The code for the request as a whole, and an entry for each SMS."""
        settings = self.settings
        url = f"{settings.sms_url.rstrip('/') or _ORIGIN}/sms/{method}"
        form = {"api_id": settings.sms_api_key, "json": "1"} | fields
        answer = call(httpx.Request("POST", url, data=form), settings.sms_timeout_seconds)
        reply = answer.json_object()
        code = as_code(reply.get("status_code"))
        if answer.status != HTTPStatus.OK or code is None:
            raise answer.unexpected()
        _raise_unless_about_the_message(code)
        return code, as_object(reply.get("sms"))


def _raise_unless_about_the_message(code: int) -> None:
    if code in ACCOUNT_ERRORS:
        raise AccountFailure(f"code {code}: {ACCOUNT_ERRORS[code]}")
    if code in _TEMPORARY_ERRORS:
        raise TryLater(f"code {code}")
    if code in _AGAINST_THE_ADDRESS:
        raise _AddressRefused(f"code {code}")
    if code in _BRIEF_LIMITS:
        raise NotThisOneYet(f"code {code}")


def _is_public(address: str | None) -> bool:
    """Whether the address is public. Behind an untrusted proxy we see only a private one."""
    with suppress(ValueError):
        return ip_address(address or "").is_global
    return False
