"""SMSC.ru. It files a message under our own id, so it can say whether a lost send arrived."""

import threading
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import Any
from uuid import UUID

import httpx

from portal.core import clock
from portal.settings import Settings
from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import (
    AccountFailure,
    Handed,
    NoAnswer,
    Provider,
    SendResult,
    Sms,
    TryLater,
)
from portal.sms.providers.transport import as_code, as_cost, as_id, call, lifetime_minutes

_ORIGIN = "https://smsc.ru"

_ACCOUNT_ERRORS = {
    2: "wrong credentials",
    3: "no money",
    4: "this IP address is blocked, after wrong credentials or too many requests",
}
# Five failed logins in half an hour block the address for another, and the block hides its cause.
# One more in that time leaves room for three workers, or for the operator's own tests.
_WRONG_LOGIN, _BLOCKED = 2, 4
_RESTS = {_WRONG_LOGIN: timedelta(minutes=16), _BLOCKED: timedelta(minutes=8)}
_LOGIN_IS_TRUSTED_FOR = timedelta(minutes=1)  # the password may be changed between two lists
_WAIT_FOR_A_LOGIN_SECONDS = 3  # longer is an outage, in which calls must not stand in line
_MOST_AT_ONCE = 15
_MAY_BE_THE_ACCOUNT = {1, 6}  # a bad parameter; a forbidden text or sender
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
        self._trusted_at: datetime | None = None
        self._shut_out: tuple[str, datetime, timedelta] | None = None  # why, and until when

    def send(self, sms: Sms) -> SendResult:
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
            return SendResult(
                SmsStatus.FAILED,
                reason,
                detail=f"error {error}",
                may_be_the_account=error in _MAY_BE_THE_ACCOUNT,
            )
        if "error" not in reply and (provider_id := as_id(reply.get("id"))):
            return SendResult(
                SmsStatus.SENT, provider_id=provider_id, cost=as_cost(reply.get("cost"), "")
            )
        raise NoAnswer("neither an id nor an error code in the answer")

    def ask(self, messages: Sequence[Handed]) -> Iterator[tuple[UUID, SendResult]]:
        for message in messages:  # singly: it allows only one question in bulk a minute
            if report := self._ask_about(message):
                yield message.id, report

    def _ask_about(self, message: Handed) -> SendResult | None:
        filed_as = message.provider_id or str(message.id)
        reply = self._post("status", {"id": filed_as, "phone": message.phone.removeprefix("+")})
        code, error = as_code(reply.get("status")), as_code(reply.get("error_code"))
        if error == _NOT_FOUND_ERROR:
            code = _NOT_FOUND
        elif error:
            _raise_unless_about_the_message(error)
            return None

        if code == _UNPAID:  # it was taken, and will never leave
            return SendResult(
                SmsStatus.QUEUED, detail=f"status {code}: no money", may_be_the_account=True
            )
        if code == _NOT_FOUND and message.provider_id is None:
            is_sure = clock.now() - message.at < _SURELY_ON_FILE_FOR
            return SendResult(SmsStatus.QUEUED, detail=f"status {code}") if is_sure else None
        if code not in _STATUSES:
            return None
        status, reason = _STATUSES[code]
        if reason is Reason.REJECTED:
            reason = _FAILURE_CAUSES.get(as_code(reply.get("err")) or 0, reason)
        if reason is Reason.SENDER:
            return SendResult(status, reason, filed_as, f"status {code}: the sender is refused")
        return SendResult(status, reason, filed_as, f"status {code}")

    def _post(self, script: str, fields: dict[str, str]) -> dict[str, Any]:
        """Calls SMSC, singly until a login has worked, or all would try a wrong password."""
        if not self._is_trusted() and self._logging_in.acquire(timeout=_WAIT_FOR_A_LOGIN_SECONDS):
            try:
                if not self._is_trusted():
                    return self._call_unless_shut_out(script, fields)
            finally:
                self._logging_in.release()
        return self._call_unless_shut_out(script, fields)

    def _is_trusted(self) -> bool:
        return self._trusted_at is not None and clock.is_recent(
            self._trusted_at, _LOGIN_IS_TRUSTED_FOR
        )

    def _call_unless_shut_out(self, script: str, fields: dict[str, str]) -> dict[str, Any]:
        with self._room:
            if shut_out := self._shut_out:
                cause, since, rest = shut_out
                if clock.is_recent(since, rest):
                    raise AccountFailure(cause, rest=since + rest - clock.now())
            reply = self._call(script, fields)
        error = as_code(reply.get("error_code")) or 0
        if error not in _RESTS:
            self._trusted_at = clock.now()
            return reply
        cause = f"error {error}: {_ACCOUNT_ERRORS[error]}"
        self._trusted_at, self._shut_out = None, (cause, clock.now(), _RESTS[error])
        raise AccountFailure(cause, rest=_RESTS[error])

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
