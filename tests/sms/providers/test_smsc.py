import pytest

from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import AccountFailure, NoAnswer, SendResult, TryLater
from tests.support.provider_calls import (
    DIGITS,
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

COMMON = {"apikey": SECRET, "fmt": "3", "charset": "utf-8"}


@pytest.fixture
def smsc(server):
    return provider_at(server.url, "smsc")


def error(code):
    return {"error": ECHO, "error_code": code} | ({"id": 77} if code in {3, 6, 7, 8} else {})


def test_sends_under_our_own_id(server, smsc):
    sms = an_sms()
    server.reply({"id": str(sms.id), "cnt": 1, "cost": "4.2"})

    assert smsc.send(sms) == SendResult(SmsStatus.SENT, provider_id=str(sms.id), cost="4.2")

    (request,) = server.requests
    assert (request.method, request.path, request.query) == ("POST", "/sys/send.php", {})
    assert request.form == COMMON | {
        "id": str(sms.id),
        "phones": PHONE,
        "mes": TEXT,
        "valid": "00:05",
        "cost": "2",
    }


def test_sends_with_a_login_and_a_sender_name(server):
    server.reply({"id": 77, "cnt": 1})
    account = {"sms_api_key": "", "sms_username": "agency", "sms_password": SECRET}

    report = provider_at(f"{server.url}/", "smsc", sms_sender="Dom", **account).send(an_sms())

    (request,) = server.requests
    assert (report.provider_id, request.path) == ("77", "/sys/send.php")
    assert request.form.items() >= {"login": "agency", "psw": SECRET, "sender": "Dom"}.items()
    assert "apikey" not in request.form


@pytest.mark.parametrize(("seconds", "valid"), [(0, "00:01"), (3601, "01:01"), (10**6, "24:00")])
def test_the_lifetime_stays_in_range(server, smsc, seconds, valid):
    server.reply({"id": 77, "cnt": 1})
    smsc.send(an_sms(seconds=seconds))
    assert server.requests[0].form["valid"] == valid


@pytest.mark.parametrize(
    ("code", "reason"), [(7, Reason.BAD_NUMBER), *((n, Reason.REJECTED) for n in (1, 5, 6, 8))]
)
def test_errors_about_the_message(server, smsc, code, reason):
    server.reply(error(code))
    report = smsc.send(an_sms())
    assert outcome(report) == (SmsStatus.FAILED, reason)
    assert report.may_be_the_account == (code in {1, 6})


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        (2, AccountFailure),
        (3, AccountFailure),
        (4, AccountFailure),
        (9, TryLater),
    ],
)
def test_errors_about_the_account_or_the_moment(server, smsc, code, kind):
    server.reply(error(code))
    assert f"error {code}" in fails_with(kind, lambda: smsc.send(an_sms()))


def test_an_id_beside_an_unreadable_error_is_no_success(server, smsc):
    server.reply({"id": 77, "error": ECHO, "error_code": DIGITS})
    fails_with(NoAnswer, lambda: smsc.send(an_sms()))


@pytest.mark.parametrize(
    ("code", "cause", "expected"),
    [
        *((n, 0, (SmsStatus.SENT, None)) for n in (-1, 0)),
        *((n, 0, (SmsStatus.DELIVERED, None)) for n in (1, 2, 4)),
        *((n, 0, (SmsStatus.FAILED, Reason.REJECTED)) for n in (-2, 20, 23)),
        *((n, 0, (SmsStatus.FAILED, Reason.BAD_NUMBER)) for n in (22, 25)),
        (3, 0, (SmsStatus.FAILED, Reason.UNREACHABLE)),
        (20, 1, (SmsStatus.FAILED, Reason.BAD_NUMBER)),
        (20, 6, (SmsStatus.FAILED, Reason.UNREACHABLE)),
        *((23, n, (SmsStatus.FAILED, Reason.SENDER)) for n in (243, 254)),
        (24, 0, (SmsStatus.QUEUED, None)),
    ],
)
def test_polls_a_status(server, smsc, code, cause, expected):
    message = handed("77")
    server.reply({"status": code, "last_timestamp": 1286524541, "err": cause})

    assert outcome(dict(smsc.ask([message]))[message.id]) == expected

    (request,) = server.requests
    assert (request.method, request.path) == ("POST", "/sys/status.php")
    assert request.form == COMMON | {"id": "77", "phone": DIGITS}


def test_finds_a_lost_send_by_our_id(server, smsc):
    lost = handed(None, minutes=5)
    server.reply({"status": 0})

    report = dict(smsc.ask([lost]))[lost.id]

    assert (report.status, report.provider_id) == (SmsStatus.SENT, str(lost.id))
    assert server.requests[0].form["id"] == str(lost.id)


@pytest.mark.parametrize("reply", [{"status": -3}, error(3), {"status": 24}])
def test_a_lost_send_that_is_not_on_file_or_was_not_paid_for_never_left(server, smsc, reply):
    lost = handed(None, minutes=5)
    server.reply(reply)
    assert outcome(dict(smsc.ask([lost]))[lost.id]) == (SmsStatus.QUEUED, None)


@pytest.mark.parametrize("reply", [{"status": -3}, error(3)])
def test_not_found_proves_nothing_of_an_accepted_or_an_old_message(server, smsc, reply):
    server.always(reply)
    assert list(smsc.ask([handed("77", minutes=5), handed(None, hours=25)])) == []


@pytest.mark.parametrize("reply", [error(1), {"status": 99}, {"status": None}])
def test_an_unclear_answer_settles_nothing_and_stops_nothing(server, smsc, reply):
    unclear, clear = handed(None, minutes=5), handed("78")
    server.reply(reply, {"status": 1})
    assert dict(smsc.ask([unclear, clear])).keys() == {clear.id}


@pytest.mark.parametrize(
    ("reply", "kind"), [(error(2), AccountFailure), (error(9), TryLater), (ECHO, NoAnswer)]
)
def test_polling_yields_what_it_learned_before_an_error(server, smsc, reply, kind):
    first = handed("77")
    server.reply({"status": 1}, reply)
    reports = smsc.ask([first, handed("78"), handed("79")])

    assert next(reports)[0] == first.id
    fails_with(kind, lambda: next(reports))
    assert len(server.requests) == 2
