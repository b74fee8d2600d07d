from dataclasses import replace

import pytest

from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import AccountFailure, NoAnswer, NotThisOneYet, SendResult, TryLater
from tests.support.provider_calls import (
    DIGITS,
    ECHO,
    SECRET,
    TEXT,
    an_sms,
    fails_with,
    handed,
    outcome,
    provider_at,
)

COMMON = {"api_id": SECRET, "json": "1"}
OK = {"status": "OK", "status_code": 100}
ACCEPTED = OK | {"sms": {DIGITS: OK | {"sms_id": "000000-10000000"}}, "balance": 4122.56}


@pytest.fixture
def smsru(server):
    return provider_at(server.url, "smsru")


def error(code):
    return {"status": "ERROR", "status_code": code, "status_text": ECHO}


def recipient_error(code):
    return OK | {"sms": {DIGITS: error(code)}}


def test_sends(server, smsru):
    server.reply(ACCEPTED)

    assert smsru.send(an_sms()) == SendResult(SmsStatus.SENT, provider_id="000000-10000000")

    (request,) = server.requests
    assert (request.method, request.path, request.query) == ("POST", "/sms/send", {})
    assert request.form == COMMON | {"to": DIGITS, "msg": TEXT, "ttl": "5"}


def test_names_the_sender_and_leaves_a_long_lifetime_unsaid(server):
    server.reply(ACCEPTED)
    provider_at(server.url, "smsru", sms_sender="Dom").send(an_sms(days=14))
    assert server.requests[0].form == COMMON | {"to": DIGITS, "msg": TEXT, "from": "Dom"}


@pytest.mark.parametrize("shape", [error, recipient_error])
@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (202, Reason.BAD_NUMBER),
        *((n, Reason.BLOCKED) for n in (209, 215)),
        *((n, Reason.NUMBER_LIMIT) for n in (230, 232)),
        *((n, Reason.REJECTED) for n in (150, 205, 207, 550)),
    ],
)
def test_errors_about_the_message(server, smsru, shape, code, reason):
    server.reply(shape(code))
    assert outcome(smsru.send(an_sms())) == (SmsStatus.FAILED, reason)


@pytest.mark.parametrize("shape", [error, recipient_error])
@pytest.mark.parametrize(
    ("code", "kind"),
    [
        *((n, AccountFailure) for n in (200, 201, 206, 221, 222, 300, 301, 302)),
        *((n, TryLater) for n in (220, 500)),
        *((n, NotThisOneYet) for n in (231, 233, 501, 502, 503, 504, 505, 506, 509)),
    ],
)
def test_errors_about_the_account_or_the_moment(server, smsru, shape, code, kind):
    server.reply(shape(code))
    assert f"code {code}" in fails_with(kind, lambda: smsru.send(an_sms()))


@pytest.mark.parametrize("code", [501, 502, 505, 506])
def test_a_code_refused_for_its_askers_address_goes_without_that(server, smsru, code):
    server.reply(error(code), ACCEPTED)

    assert smsru.send(replace(an_sms(), asked_from="93.184.216.34")).status is SmsStatus.SENT
    assert [request.form.get("ip") for request in server.requests] == ["93.184.216.34", None]


def test_one_operator_refusing_the_sender_name_does_not_hold_the_queue(server, smsru):
    server.reply(recipient_error(204), error(204))
    assert outcome(smsru.send(an_sms())) == (SmsStatus.FAILED, Reason.SENDER)
    fails_with(AccountFailure, lambda: smsru.send(an_sms()))


@pytest.mark.parametrize("entries", [None, [], {}, {DIGITS: ECHO}, {DIGITS: error(DIGITS)}])
def test_ok_at_the_top_alone_is_no_success(server, smsru, entries):
    server.reply(OK | {"sms": entries})
    fails_with(NoAnswer, lambda: smsru.send(an_sms()))


def test_polls_statuses_in_one_request(server, smsru):
    expected = {
        **dict.fromkeys([100, 101, 102], (SmsStatus.SENT, None)),
        **dict.fromkeys([103, 110], (SmsStatus.DELIVERED, None)),
        -1: (SmsStatus.UNKNOWN, None),
        **dict.fromkeys([130, 131, 132], (SmsStatus.FAILED, Reason.NUMBER_LIMIT)),
        104: (SmsStatus.FAILED, Reason.UNREACHABLE),
        **dict.fromkeys([105, 106, 107, 108, 150], (SmsStatus.FAILED, Reason.REJECTED)),
    }
    messages = {code: handed(f"7-{code}") for code in [*expected, 999]}
    entries = {f"7-{code}": {"status_code": code, "status_text": ECHO} for code in messages}
    server.reply(OK | {"sms": entries})

    reports = dict(smsru.ask([*messages.values(), handed("7-unmentioned")]))

    assert {key: outcome(report) for key, report in reports.items()} == {
        messages[code].id: result for code, result in expected.items()
    }
    (request,) = server.requests
    assert (request.method, request.path) == ("POST", "/sms/status")
    assert request.form == COMMON | {"sms_id": ",".join([*entries, "7-unmentioned"])}


def test_asks_about_a_hundred_at_most(server, smsru):
    def ids(request):
        return request.form["sms_id"].split(",")

    server.always(lambda request: OK | {"sms": dict.fromkeys(ids(request), OK)})

    assert len(dict(smsru.ask([handed(f"7-{n}") for n in range(101)]))) == 101
    assert [len(ids(request)) for request in server.requests] == [100, 1]


def test_a_lost_send_stays_in_doubt(server, smsru):
    assert list(smsru.ask([handed(None, hours=1)])) == []
    assert server.requests == []


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (error(200), AccountFailure),
        (error(220), TryLater),
        (error(211), NoAnswer),
        (ECHO, NoAnswer),
    ],
)
def test_polling_stops_at_an_error(server, smsru, reply, kind):
    server.reply(reply)
    fails_with(kind, lambda: list(smsru.ask([handed("7-1")])))


@pytest.mark.parametrize(
    ("address", "told"), [("93.184.216.34", True), ("10.0.0.7", False), ("", False), (None, False)]
)
def test_tells_only_a_public_address_of_whoever_asked(server, smsru, address, told):
    server.reply(ACCEPTED)
    smsru.send(replace(an_sms(), asked_from=address))
    assert server.requests[0].form.get("ip") == (address if told else None)


@pytest.mark.parametrize(("cost", "kept"), [(4.5, "4.5 RUB"), (None, None), (DIGITS, None)])
def test_a_status_brings_the_cost_and_nothing_else_in_its_place(server, smsru, cost, kept):
    server.reply(OK | {"sms": {"7-1": {"status_code": 103, "cost": cost}}})
    ((_, report),) = smsru.ask([handed("7-1")])
    assert report.cost == kept
