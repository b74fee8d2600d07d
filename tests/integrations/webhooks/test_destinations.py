"""No test here looks up a real name, or connects to anything but its own loopback server."""

import socket
import ssl
from contextlib import suppress
from ipaddress import ip_address

import pytest
import trustme
from hypothesis import example, given
from hypothesis import strategies as st

from portal.core import outgoing_http
from portal.integrations.webhooks import destinations
from portal.integrations.webhooks.destinations import (
    PrivateAddress,
    is_public,
    public_addresses,
    read_destination,
)
from portal.integrations.webhooks.models import Endpoint
from tests.support.fake_provider import Reply, fake_provider
from tests.support.integrations import delivery_rows, webhook

NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.0.1 169.254.0.1 172.16.0.1 172.31.255.255
    192.0.0.9 192.0.2.1 192.88.99.1 192.168.0.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1
    2001:db8::1 2002:7f00:1:: 3fff::1 fc00::1 fd00::1 fe80::1 fec0::1 ff0e::1
"""
PUBLIC = ["93.184.216.34", "172.32.0.1", "100.128.0.1", "2a02:6b8::1", "64:ff9b::93.184.216.34"]
HOST = "crm.example.test"


@pytest.fixture
def read(world):
    with world.app.app_context():
        yield read_destination


@pytest.fixture
def names(monkeypatch):
    """All the names there are, and their addresses."""
    known = {"127.0.0.1": ["127.0.0.1"]}

    def look_up(host, port, *_, **__):
        if host not in known:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (a, port)) for a in known[host]]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return known


@pytest.fixture
def crm(world, agency, names, monkeypatch):
    """A webhook whose harmless-looking name leads to a loopback server."""
    authority, trust = trustme.CA(), ssl.create_default_context()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST).configure_cert(context)
    authority.configure_trust(trust)
    monkeypatch.setattr(outgoing_http, "_tls_context", lambda: trust)
    names[HOST] = ["127.0.0.1"]
    with fake_provider(context) as server:
        server.always(Reply())
        webhook(world, agency, server.url.replace("127.0.0.1", HOST))
        yield server


def outcome_of_an_event(world, agency):
    world.invite(agency)
    world.work()
    row = delivery_rows(world)[-1]
    return row.http_status or row.failure


def test_only_addresses_on_the_internet_are_public():
    assert [a for a in NOT_PUBLIC.split() if is_public(ip_address(a))] == []
    assert [a for a in PUBLIC if not is_public(ip_address(a))] == []


def test_a_name_is_refused_if_any_of_its_addresses_is_private(names):
    names[HOST] = [*PUBLIC, *PUBLIC]
    assert public_addresses(HOST) == PUBLIC

    names[HOST].append("10.0.0.1")
    with pytest.raises(PrivateAddress):
        public_addresses(HOST)


@pytest.mark.parametrize(
    ("reason", "addresses"),
    [
        (
            "such as",
            [
                *("", "crm.example.com", "http://crm.example.com", "ftp://crm.example.com"),
                *("https://", "https:///x", "https://crm.example.com/a b", "https://[::1"),
                *("https://crm.example.com:0", "https://crm.example.com:65536"),
                *("https://crm.example.com/\0", "https://xn--.com", "https://crm..com"),
                *("https://a[b.example.com", "https://a%20b.example.com", f"https://{'a' * 64}.ru"),
            ],
        ),
        ("login", ["https://user:secret@crm.example.com", "https://crm.example.com@127.0.0.1"]),
        (
            "internet",
            [
                f"https://{host}/hooks"
                for host in (
                    *("localhost", "LOCALHOST.", "a.localhost", "intranet", "127.0.0.1", "127.1"),
                    *("0x7f.1", "2130706433", "10.0.0.1:8443", "[::1]", "[::ffff:127.0.0.1]"),
                )
            ],
        ),
    ],
)
def test_an_address_that_cannot_work_is_refused_with_the_reason(read, reason, addresses):
    def refusal(address):
        try:
            return read(address) and "none"
        except ValueError as error:
            return str(error)

    assert [address for address in addresses if reason not in refusal(address)] == []


@pytest.mark.parametrize(
    ("written", "saved"),
    [
        (" HTTPS://CRM.example.com:8443/a?b=c#d ", "https://crm.example.com:8443/a?b=c"),
        ("https://пример.рф/х", "https://xn--e1afmkfd.xn--p1ai/%D1%85"),
        ("https://[2a02:6b8::1]/", "https://[2a02:6b8::1]/"),
    ],
)
def test_an_address_is_saved_as_it_will_be_called(read, written, saved):
    assert read(written) == saved


def test_whatever_is_saved_can_be_shown_and_saved_again(read):
    @given(st.text("ab.-_:/@[]%\\?#01é。", max_size=12))
    @example("a]b.com")
    def check(rest):
        saved = None
        with suppress(ValueError):
            saved = read(f"https://{rest}")
        assert saved is None or (Endpoint(url=saved).host and read(saved) == saved)

    check()


def test_the_operator_may_allow_private_and_plain_addresses(world, read):
    world.configure(webhooks_allow_private=True)
    assert read("http://my_crm:8080/hooks") == "http://my_crm:8080/hooks"


@pytest.mark.slow
def test_a_name_that_leads_to_a_private_address_is_not_called(world, agency, crm, travel):
    assert (outcome_of_an_event(world, agency), crm.requests) == ("PrivateAddress", [])

    world.configure(webhooks_allow_private=True)
    travel(minutes=1)
    assert outcome_of_an_event(world, agency) == 200


def test_the_address_that_was_checked_is_the_one_called(world, agency, crm, names, monkeypatch):
    def let_our_server_pass(address):
        del names[HOST]  # a second look-up would fail
        return address.is_loopback

    monkeypatch.setattr(destinations, "is_public", let_our_server_pass)

    assert outcome_of_an_event(world, agency) == 200
    assert crm.requests[0].headers["Host"].startswith(f"{HOST}:")


def test_a_name_that_leads_nowhere_is_a_failure_like_any_other(world, agency, crm, names):
    del names[HOST]
    assert outcome_of_an_event(world, agency) == "gaierror"


def test_taking_the_permission_back_covers_addresses_already_saved(world, agency, receiver):
    world.configure(webhooks_allow_private=False)

    assert outcome_of_an_event(world, agency) == "PrivateAddress"
    assert receiver.server.requests == []
