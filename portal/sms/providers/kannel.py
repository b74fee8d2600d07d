"""Kannel, a gateway that the operator runs. It reports by calling us back."""

from collections.abc import Mapping
from http import HTTPStatus

import httpx

from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import AccountFailure, Provider, SendResult, Sms, TryLater
from portal.sms.providers.transport import call, lifetime_minutes

_UCS2 = 2  # otherwise Cyrillic turns into question marks, and is still reported as delivered
_ALL_REPORTS = 31

_REPORTS = {
    "1": (SmsStatus.DELIVERED, None),
    "2": (SmsStatus.FAILED, Reason.REJECTED),  # not delivered, and no cause is given
    "4": (SmsStatus.SENT, None),  # waiting at the operator
    "8": (SmsStatus.SENT, None),  # taken by the operator
    "16": (SmsStatus.FAILED, Reason.REJECTED),  # refused by the operator
    "34": (SmsStatus.FAILED, Reason.UNREACHABLE),  # expired
    "66": (SmsStatus.UNKNOWN, None),  # the operator does not know
}


class KannelProvider(Provider):
    def send(self, sms: Sms) -> SendResult:
        query: dict[str, str | int] = {
            "username": self.settings.sms_username,
            "password": self.settings.sms_password,
            "from": self.settings.sms_sender,
            "to": sms.phone,
            "text": sms.text,
            "coding": _UCS2,
            "charset": "UTF-8",
            "validity": lifetime_minutes(sms.valid_for),
            "dlr-mask": _ALL_REPORTS,
            "dlr-url": f"{sms.report_url}?status=%d",
        }
        url = httpx.URL(self.settings.sms_url).copy_merge_params(query)
        answer = call(httpx.Request("GET", url), self.settings.sms_timeout_seconds)

        # One status stands for several things, which only the words tell apart.
        status, says = answer.status, answer.body.startswith
        if status == HTTPStatus.ACCEPTED and says((b"0: Accepted", b"3: Queued", b"Sent.")):
            return SendResult(SmsStatus.SENT)
        if status == HTTPStatus.BAD_REQUEST and says(b"Number(s) has/have been denied"):
            return SendResult(SmsStatus.FAILED, Reason.REJECTED, detail="number denied")
        if status == HTTPStatus.FORBIDDEN and says(b"Not routable"):
            return SendResult(
                SmsStatus.FAILED, Reason.REJECTED, detail="not routable", may_be_the_account=True
            )
        if status == HTTPStatus.FORBIDDEN and says(b"Authorization failed"):
            raise AccountFailure("Kannel refuses the user name, the password or this IP address")
        if status == HTTPStatus.SERVICE_UNAVAILABLE and says(b"Temporal failure"):
            raise TryLater("Kannel cannot take it now")
        if status == HTTPStatus.INTERNAL_SERVER_ERROR and says(b"Sending failed"):
            raise TryLater("Kannel could not pass it on")
        raise answer.unexpected()

    def read_callback(self, query: Mapping[str, str]) -> SendResult | None:
        code = query.get("status", "")
        return SendResult(*_REPORTS[code], detail=f"report {code}") if code in _REPORTS else None
