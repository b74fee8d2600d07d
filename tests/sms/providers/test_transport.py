"""What all the providers share: whether a call that failed may have left."""

import logging
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from portal.core import outgoing_http
from portal.sms.outcomes import SmsStatus
from portal.sms.providers import transport
from portal.sms.providers.base import AccountFailure, NoAnswer, TryLater
from tests.support.fake_provider import Drip, Hang, Raw, Reply, fake_provider
from tests.support.provider_calls import (
    ACCOUNTS,
    ECHO,
    an_sms,
    assert_discreet,
    fails_with,
    provider_at,
)
from tests.support.waiting import DEADLINE, eventually

every_provider = pytest.mark.parametrize("name", ACCOUNTS)

ACCEPTED = {"id": 1, "cnt": 1}
ACCEPTED_SO_FAR = b'HTTP/1.1 200 OK\r\n\r\n{"id": 1, "cnt": 1}'  # the body ends with the connection


def send(url, name="smsc", **settings):
    return lambda: provider_at(url, name, **settings).send(an_sms())


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def tls_server(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with fake_provider(context) as fake:
        yield fake


@every_provider
def test_a_refused_connection_did_not_leave(name):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert fails_with(TryLater, send(url, name)) == "cannot connect: ConnectionRefusedError"


def test_a_hang_before_the_tls_handshake_ends_did_not_leave():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        fails_with(TryLater, send(url, sms_timeout_seconds=0.3))


def test_a_connection_that_opens_after_we_gave_up_carries_nothing(server, monkeypatch):
    look_up, answered = socket.getaddrinfo, threading.Event()
    callers = []

    def slow_look_up(*arguments):
        callers.append(threading.current_thread())
        answered.wait(DEADLINE)
        return look_up(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", slow_look_up)
    server.always(ACCEPTED)

    fails_with(TryLater, send(server.url, sms_timeout_seconds=0.3))
    answered.set()
    eventually(lambda: callers)[0].join()

    assert server.requests == []


def test_an_untrusted_certificate_gets_no_secret(tls_server):
    assert "SSLCertVerificationError" in fails_with(TryLater, send(tls_server.url))
    assert tls_server.requests == []


@pytest.mark.slow
def test_sends_and_gives_up_over_tls(tls_server, authority, monkeypatch):
    context = ssl.create_default_context()
    authority.configure_trust(context)
    monkeypatch.setattr(outgoing_http, "_tls_context", lambda: context)
    tls_server.reply(ACCEPTED, Drip(ACCEPTED_SO_FAR))

    assert send(tls_server.url)().status is SmsStatus.SENT
    fails_with(NoAnswer, send(tls_server.url, sms_timeout_seconds=1))
    eventually(lambda: len(tls_server.finished) == 2)


@pytest.mark.slow
@every_provider
def test_a_hang_may_have_left(server, name):
    server.reply(Hang())
    fails_with(NoAnswer, send(server.url, name, sms_timeout_seconds=1))
    assert len(server.requests) == 1


@pytest.mark.slow
@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nSlow: a", ACCEPTED_SO_FAR])
def test_an_endless_drip_is_cut_off(server, start):
    server.reply(Drip(start))
    fails_with(NoAnswer, send(server.url, sms_timeout_seconds=1))
    eventually(lambda: server.finished)


def test_an_oversized_answer_is_not_read(server):
    server.reply(ACCEPTED | {"padding": "x" * transport.MAX_ANSWER_BYTES})
    assert "too long" in fails_with(NoAnswer, send(server.url))


@every_provider
@pytest.mark.parametrize(
    "reply",
    [
        Raw(),
        Raw(f"{ECHO}\r\n\r\n".encode()),
        Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"),
        Reply(""),
        Reply(f"<html>{ECHO}</html>"),
        Reply(b"\xff\xfe\x00"),
        Reply("[" * 100_000),
        Reply([ECHO]),
        Reply({"id": [1], "error_code": ECHO, "status_code": ECHO, "code": ECHO}),
        Reply({"sid": ECHO}, 201),
        Reply(ECHO, 202),
        Reply(ECHO, 500),
        Reply(ECHO, 502),
        Reply(ECHO, 503),
        Reply(ECHO, 504),
    ],
)
def test_garbage_or_a_server_error_may_have_left_and_is_not_repeated(server, name, reply):
    server.reply(reply)
    fails_with(NoAnswer, send(server.url, name))
    assert len(server.requests) == 1


@every_provider
@pytest.mark.parametrize("status", [408, 429])
def test_a_request_turned_away_for_now_is_for_later(server, name, status):
    server.reply(Reply(ECHO, status))
    fails_with(TryLater, send(server.url, name))


@every_provider
@pytest.mark.parametrize("status", [307, 400, 401, 403, 404])
def test_a_wrong_address_holds_the_queue_and_no_redirect_is_followed(server, name, status):
    server.reply(Reply(ECHO, status, (("Location", f"{server.url}/elsewhere"),)))
    assert f"HTTP {status}" in fails_with(AccountFailure, send(server.url, name))
    assert len(server.requests) == 1


def test_no_library_logs_the_request(server, caplog):
    server.reply(Reply("0: Accepted for delivery", 202))
    with caplog.at_level(logging.DEBUG):
        assert send(server.url, "kannel")().status is SmsStatus.SENT
    assert_discreet(caplog.text)


@pytest.mark.slow
def test_one_provider_serves_many_threads_at_once(server):
    everyone = threading.Barrier(8, timeout=DEADLINE)

    def once_all_have_come(request):
        everyone.wait()
        return {"id": request.form["id"], "cnt": 1}

    server.always(once_all_have_come)
    provider, messages = provider_at(server.url, "smsc"), [an_sms() for _ in range(8)]
    with ThreadPoolExecutor(8) as threads:
        reports = list(threads.map(provider.send, messages))

    assert [report.provider_id for report in reports] == [str(sms.id) for sms in messages]
