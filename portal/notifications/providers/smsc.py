"""SMSC.ru. It files a message under our own id, so it can say whether a lost send arrived."""

import threading
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import Any
from uuid import UUID

import httpx

from portal.core import clock
from portal.notifications.outcomes import Reason, SmsStatus
from portal.notifications.providers.base import (
    AccountFailure,
    Handed,
    NoAnswer,
    Provider,
    Report,
    Sms,
    TryLater,
)
from portal.notifications.providers.transport import as_code, as_cost, as_id, call, lifetime_minutes
from portal.settings import Settings

_ORIGIN = "https://smsc.ru"

_ACCOUNT_ERRORS = {2: "wrong credentials", 3: "no money", 4: "this IP address is blocked"}
# Five failed logins in half an hour block the address for another, and the block hides its cause.
_WRONG_LOGIN, _BLOCKED = 2, 4
_BETWEEN_LOGINS = timedelta(minutes=8)
_MOST_AT_ONCE = 15
_FORBIDDEN = 6  # the text, or the sender
_TOO_MANY_REQUESTS = 9
_REFUSALS = {7: Reason.BAD_NUMBER}
_NOT_FOUND_ERROR = 3  # in answer to a question it does not mean "no money"

_NOT_FOUND, _UNPAID = -3, 24
_STATUSES = {
    -2: (SmsStatus.FAILED, Reason.REJECTED),  # stopped from the account's pages
    -1: (SmsStatus.SENT, None),
    0: (SmsStatus.SENT, None),
    1: (SmsStatus.DELIVERED, None),
    2: (SmsStatus.DELIVERED, None),  # and read
    3: (SmsStatus.FAILED, Reason.UNREACHABLE),
    4: (SmsStatus.DELIVERED, None),  # and its link opened
    20: (SmsStatus.FAILED, Reason.REJECTED),
    22: (SmsStatus.FAILED, Reason.BAD_NUMBER),
    23: (SmsStatus.FAILED, Reason.REJECTED),  # the sender, a duplicate, a flood or the spam filter
    25: (SmsStatus.FAILED, Reason.BAD_NUMBER),
}
_FAILURE_CAUSES = {
    1: Reason.BAD_NUMBER,
    6: Reason.UNREACHABLE,
    243: Reason.SENDER,
    254: Reason.SENDER,
}
_SURELY_ON_FILE_FOR = timedelta(days=1)  # later, "not found" may mean "archived"


class SmscProvider(Provider):
    can_be_asked = True
    between_questions = timedelta(seconds=60)  # it blocks an address that asks too often

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._room = threading.Semaphore(_MOST_AT_ONCE)
        self._logging_in = threading.Lock()
        self._has_logged_in = self._login_was_wrong = False
        self._shut_out: tuple[str, datetime] | None = None  # why, and until when

    def send(self, sms: Sms) -> Report:
        hours, minutes = divmod(lifetime_minutes(sms.valid_for), 60)
        fields = {
            "id": str(sms.id),
            "phones": sms.phone,  # the plus sign stops it from "correcting" the number
            "mes": sms.text,
            "valid": f"{hours:02}:{minutes:02}",
            "cost": "2",  # send, and tell the price
        }
        if self.settings.sms_sender:
            fields["sender"] = self.settings.sms_sender
        reply = self._post("send", fields)
        if error := as_code(reply.get("error_code")):  # first, as an error may have an id too
            _raise_unless_about_the_message(error)
            reason = _REFUSALS.get(error, Reason.REJECTED)
            return Report(
                SmsStatus.FAILED,
                reason,
                detail=f"error {error}",
                may_be_the_account=error == _FORBIDDEN,
            )
        if "error" not in reply and (provider_id := as_id(reply.get("id"))):
            return Report(
                SmsStatus.SENT, provider_id=provider_id, cost=as_cost(reply.get("cost"), "")
            )
        raise NoAnswer("neither an id nor an error code in the answer")

    def ask(self, messages: Sequence[Handed]) -> Iterator[tuple[UUID, Report]]:
        for message in messages:  # singly: it allows only one question in bulk a minute
            if report := self._ask_about(message):
                yield message.id, report

    def _ask_about(self, message: Handed) -> Report | None:
        filed_as = message.provider_id or str(message.id)
        reply = self._post("status", {"id": filed_as, "phone": message.phone.removeprefix("+")})
        code, error = as_code(reply.get("status")), as_code(reply.get("error_code"))
        if error == _NOT_FOUND_ERROR:
            code = _NOT_FOUND
        elif error:
            _raise_unless_about_the_message(error)
            return None

        if code == _UNPAID:  # it was taken, and will never leave
            return Report(
                SmsStatus.QUEUED, detail=f"status {code}: no money", may_be_the_account=True
            )
        if code == _NOT_FOUND and message.provider_id is None:
            is_sure = clock.now() - message.at < _SURELY_ON_FILE_FOR
            return Report(SmsStatus.QUEUED, detail=f"status {code}") if is_sure else None
        if code not in _STATUSES:
            return None
        status, reason = _STATUSES[code]
        if reason is Reason.REJECTED:
            reason = _FAILURE_CAUSES.get(as_code(reply.get("err")) or 0, reason)
        return Report(status, reason, filed_as, f"status {code}")

    def _post(self, script: str, fields: dict[str, str]) -> dict[str, Any]:
        """One at a time until a login has worked, or all would try a wrong password at once."""
        if not self._has_logged_in:
            with self._logging_in:
                if self._shut_out and clock.now() < self._shut_out[1]:
                    raise AccountFailure(self._shut_out[0], rest=self._shut_out[1] - clock.now())
                if not self._has_logged_in:
                    return self._noting_the_login(self._call(script, fields))
        with self._room:
            return self._noting_the_login(self._call(script, fields))

    def _noting_the_login(self, reply: dict[str, Any]) -> dict[str, Any]:
        error = as_code(reply.get("error_code")) or 0
        self._has_logged_in = error not in (_WRONG_LOGIN, _BLOCKED)
        if self._has_logged_in:
            self._shut_out, self._login_was_wrong = None, False
            return reply
        cause = f"error {error}: {_ACCOUNT_ERRORS[error]}"
        if error == _BLOCKED and self._login_was_wrong:
            cause += ", after wrong credentials"
        self._login_was_wrong |= error == _WRONG_LOGIN
        self._shut_out = cause, clock.now() + _BETWEEN_LOGINS
        raise AccountFailure(cause, rest=_BETWEEN_LOGINS)

    def _call(self, script: str, fields: dict[str, str]) -> dict[str, Any]:
        settings = self.settings
        account = {"login": settings.sms_username, "psw": settings.sms_password}
        if settings.sms_api_key:
            account = {"apikey": settings.sms_api_key}
        url = f"{settings.sms_url.rstrip('/') or _ORIGIN}/sys/{script}.php"
        form = account | fields | {"fmt": "3", "charset": "utf-8"}  # not text, not Windows-1251
        answer = call(httpx.Request("POST", url, data=form), settings.sms_timeout_seconds)
        if answer.status == HTTPStatus.OK and (reply := answer.json_object()):
            return reply
        raise answer.unexpected()


def _raise_unless_about_the_message(error: int) -> None:
    if error in _ACCOUNT_ERRORS:
        raise AccountFailure(f"error {error}: {_ACCOUNT_ERRORS[error]}")
    if error == _TOO_MANY_REQUESTS:
        raise TryLater(f"error {error}: too many requests")
