"""SMS.ru's proof by a call: it gives a number, and tells whether the phone has called it."""

import re
from datetime import timedelta
from http import HTTPStatus
from typing import Any, NamedTuple

import httpx

from portal.settings import Settings
from portal.sms.providers.base import AccountFailure, NoAnswer, ProviderError
from portal.sms.providers.smsru import ACCOUNT_ERRORS
from portal.sms.providers.transport import as_code, as_id, call

CALL_IN = "smsru-calls"  # its name in holds
CHECK_LASTS = timedelta(minutes=5)

_LONGEST_WAIT_SECONDS = 5
_OK = 100
_OUTCOMES = {400: None, 401: True, 402: False}


class Opened(NamedTuple):
    check_id: str
    number_to_call: str


def open_check(settings: Settings, phone: str) -> Opened:
    reply = _post(settings, "add", {"phone": phone.removeprefix("+")})
    check_id, digits = (
        as_id(reply.get("check_id")),
        re.fullmatch(r"\+?([0-9]{10,15})", str(reply.get("call_phone"))),
    )
    if not (check_id and digits):
        raise NoAnswer("no check or no number to call in the answer")
    return Opened(check_id, f"+{digits[1]}")


def has_called(settings: Settings, check_id: str) -> bool | None:
    """Whether the phone has called, or None while there is still time."""
    status = as_code(_post(settings, "status", {"check_id": check_id}).get("check_status"))
    if status not in _OUTCOMES:
        raise NoAnswer(f"check status {status}")
    return _OUTCOMES[status]


def _post(settings: Settings, method: str, fields: dict[str, str]) -> dict[str, Any]:
    url = f"{settings.call_in_url.rstrip('/')}/callcheck/{method}"
    request = httpx.Request(
        "POST", url, data={"api_id": settings.call_in_api_key, "json": "1", **fields}
    )
    answer = call(request, min(settings.sms_timeout_seconds, _LONGEST_WAIT_SECONDS))
    reply = answer.json_object()
    if answer.status != HTTPStatus.OK or (code := as_code(reply.get("status_code"))) is None:
        raise answer.unexpected()
    if code in ACCOUNT_ERRORS:
        raise AccountFailure(f"code {code}: {ACCOUNT_ERRORS[code]}")
    if code != _OK:
        raise ProviderError(f"code {code}")
    return reply
