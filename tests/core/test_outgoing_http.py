"""Calls to addresses that the caller has resolved. The providers' tests cover the rest."""

import socket
import ssl

import httpx
import pytest
import trustme

from portal.core import outgoing_http
from portal.core.outgoing_http import NoReply, Reply, exchange
from tests.support.fake_provider import Raw, fake_provider
from tests.support.waiting import DEADLINE

HOST = "crm.example.test"
OURS, CLOSED = "127.0.0.1", "closed"


@pytest.fixture
def looked_up(monkeypatch):
    """Only our own address resolves. CLOSED leads to a port that we hold and do not listen on."""
    hosts = []
    with socket.socket() as closed:
        closed.bind((OURS, 0))

        def look_up(host, port, *_):
            hosts.append(host)
            address = {OURS: (OURS, port), CLOSED: closed.getsockname()}[host]
            return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", address)]

        monkeypatch.setattr(socket, "getaddrinfo", look_up)
        yield hosts


@pytest.fixture
def server(monkeypatch):
    authority, trust = trustme.CA(), ssl.create_default_context()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST, OURS).configure_cert(context)
    authority.configure_trust(trust)
    monkeypatch.setattr(outgoing_http, "_tls_context", lambda: trust)
    with fake_provider(context) as server:
        server.always("hello")
        yield server


def call(server, *addresses, host=HOST):
    request = httpx.Request("POST", server.url.replace(OURS, host), content=b"news")
    return exchange(request, DEADLINE, max_body_bytes=None, resolve=lambda _: addresses)


def test_it_connects_to_the_given_address_under_the_name(server, looked_up):
    assert call(server, OURS) == Reply(200, b"")
    assert looked_up == [OURS]
    assert server.requests[0].headers["Host"].startswith(f"{HOST}:")


def test_the_certificate_must_be_for_the_name_and_not_the_address(server, looked_up):
    outcome = call(server, OURS, host="other.example.test")

    assert outcome == NoReply("SSLCertVerificationError", may_have_arrived=False)
    assert server.requests == []


def test_an_address_that_refuses_gives_way_to_the_next(server, looked_up):
    assert call(server, CLOSED) == NoReply("ConnectionRefusedError", may_have_arrived=False)
    assert call(server, CLOSED, OURS) == Reply(200, b"")
    assert [request.body for request in server.requests] == ["news"]


def test_an_address_that_is_silent_leaves_time_for_the_next(server, monkeypatch):
    connect, allowed = socket.create_connection, []

    def connect_unless_silent(address, timeout, **options):
        if address[0] == OURS:
            return connect(address, timeout, **options)
        allowed.append(timeout)
        raise TimeoutError

    monkeypatch.setattr(socket, "create_connection", connect_unless_silent)

    assert call(server, "silent", "silent", OURS) == Reply(200, b"")
    assert sum(allowed) < DEADLINE


def test_a_request_that_has_left_is_not_repeated_to_the_next_address(server, looked_up):
    server.reply(Raw())

    assert call(server, OURS, OURS).may_have_arrived
    assert len(server.requests) == 1


def test_a_proxy_in_the_environment_is_not_used(server, looked_up, monkeypatch):
    with fake_provider() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        assert call(server, OURS) == Reply(200, b"")
