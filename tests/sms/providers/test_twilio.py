from base64 import b64decode

import pytest

from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import AccountFailure, NoAnswer, SendResult, TryLater
from tests.support.fake_provider import Reply
from tests.support.provider_calls import (
    ECHO,
    PHONE,
    SECRET,
    TEXT,
    an_sms,
    fails_with,
    handed,
    outcome,
    provider_at,
)

MESSAGES = "/2010-04-01/Accounts/AC123/Messages"
SID = "SM" + "a" * 32


@pytest.fixture
def twilio(server):
    return provider_at(server.url, "twilio")


def message(status, error_code=None):
    return {"sid": SID, "status": status, "error_code": error_code, "to": PHONE, "body": TEXT}


def error(status, code):
    return Reply({"code": code, "message": ECHO, "status": status}, status)


def credentials(request):
    return b64decode(request.headers["Authorization"].removeprefix("Basic ")).decode()


@pytest.mark.parametrize(
    ("sender", "field"),
    [("+15005550006", "From"), ("MG Realty", "From"), ("MG" + "b" * 32, "MessagingServiceSid")],
)
def test_sends(server, sender, field):
    server.reply(Reply(message("queued"), 201))

    report = provider_at(server.url, "twilio", sms_sender=sender).send(an_sms())

    assert report == SendResult(SmsStatus.SENT, provider_id=SID)
    (request,) = server.requests
    assert (request.method, request.path, request.query) == ("POST", f"{MESSAGES}.json", {})
    assert request.form == {"To": PHONE, field: sender, "Body": TEXT, "ValidityPeriod": "300"}
    assert credentials(request) == f"AC123:{SECRET}"


@pytest.mark.parametrize(("seconds", "period"), [(0.2, "1"), (10**6, "36000")])
def test_the_lifetime_stays_in_range(server, twilio, seconds, period):
    server.reply(Reply(message("queued"), 201))
    twilio.send(an_sms(seconds=seconds))
    assert server.requests[0].form["ValidityPeriod"] == period


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (error(400, 21211), Reason.BAD_NUMBER),
        (error(400, 21614), Reason.BAD_NUMBER),
        (error(400, 21610), Reason.BLOCKED),
        (Reply(message("failed", 30007), 201), Reason.BLOCKED),
    ],
)
def test_errors_about_the_message(server, twilio, reply, reason):
    server.reply(reply)
    assert outcome(twilio.send(an_sms())) == (SmsStatus.FAILED, reason)


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (401, 20003, AccountFailure),
        (403, 20008, AccountFailure),
        (404, 20404, AccountFailure),
        *((400, n, AccountFailure) for n in (21212, 21606, 21659, 21701, 30002)),
        (429, 63038, AccountFailure),
        (400, 30454, AccountFailure),
        (429, 20429, TryLater),
        (400, 21611, TryLater),
        (503, 20503, TryLater),
        (500, 20500, NoAnswer),
    ],
)
def test_other_errors(server, twilio, status, code, kind):
    server.reply(error(status, code))
    fails_with(kind, lambda: twilio.send(an_sms()))


@pytest.mark.parametrize(
    ("status", "code", "expected"),
    [
        *((s, None, (SmsStatus.SENT, None)) for s in ("accepted", "queued", "sending", "sent")),
        ("delivered", None, (SmsStatus.DELIVERED, None)),
        ("undelivered", 30003, (SmsStatus.FAILED, Reason.UNREACHABLE)),
        ("undelivered", 30004, (SmsStatus.FAILED, Reason.BLOCKED)),
        ("undelivered", 30005, (SmsStatus.FAILED, Reason.BAD_NUMBER)),
        ("failed", 30008, (SmsStatus.FAILED, Reason.REJECTED)),
        ("canceled", None, (SmsStatus.FAILED, Reason.REJECTED)),
    ],
)
def test_polls_a_status(server, twilio, status, code, expected):
    sent = handed(SID)
    server.reply(message(status, code))

    assert outcome(dict(twilio.ask([sent]))[sent.id]) == expected

    (request,) = server.requests
    assert (request.method, request.path) == ("GET", f"{MESSAGES}/{SID}.json")
    assert credentials(request) == f"AC123:{SECRET}"


def test_a_lost_send_and_a_deleted_record_stay_in_doubt(server, twilio):
    known = handed(SID)
    server.reply(error(404, 20404), message("delivered"))
    assert dict(twilio.ask([handed(None, hours=1), handed("SMgone"), known])).keys() == {known.id}


@pytest.mark.parametrize(
    ("reply", "kind"),
    [(error(401, 20003), AccountFailure), (error(429, 20429), TryLater), (ECHO, NoAnswer)],
)
def test_polling_stops_at_an_error(server, twilio, reply, kind):
    server.reply(reply)
    fails_with(kind, lambda: list(twilio.ask([handed(SID), handed(SID)])))
    assert len(server.requests) == 1


@pytest.mark.parametrize("code", [21408, 21608, 21612, 21657])
def test_a_refusal_that_may_be_about_the_account_says_so(server, twilio, code):
    server.reply(error(400, code))
    report = twilio.send(an_sms())
    assert (*outcome(report), report.may_be_the_account) == (SmsStatus.FAILED, Reason.SENDER, True)


def test_a_status_brings_the_cost(server, twilio):
    server.reply(message("delivered") | {"price": "-0.00750", "price_unit": "usd"})
    ((_, report),) = twilio.ask([handed(SID)])
    assert report.cost == "0.00750 USD"
