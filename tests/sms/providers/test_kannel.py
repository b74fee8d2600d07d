from contextlib import ExitStack

import psutil
import pytest

from portal.invitations.links import link_to
from portal.settings import Settings
from portal.sms.outcomes import Reason, SmsStatus
from portal.sms.providers.base import AccountFailure, SendResult, TryLater
from portal.sms.providers.registry import open_provider
from portal.sms.texts import invitation_text
from tests.support.api import INVITATIONS
from tests.support.fake_provider import Reply
from tests.support.live import live_server
from tests.support.provider_calls import (
    PHONE,
    SECRET,
    TEXT,
    an_sms,
    fails_with,
    outcome,
    provider_at,
)
from tests.support.sms import as_the_second, ask_for_code, messages
from tests.support.waiting import eventually

pytest_plugins = ["tests.support.kannel"]


def provider_for(kannel, **changes):
    return open_provider(Settings(**kannel.settings | changes))


def test_an_invitation_arrives_and_its_report_marks_it_delivered(world, agency, kannel):
    with live_server(world.app) as url:
        world.configure(base_url=url, **kannel.settings)
        invitation_id = world.invite(agency, PHONE)
        api = world.owner_api(agency)

        world.work()

        (sms,) = eventually(kannel.received)
        with world.transaction():
            assert sms.text == invitation_text("Дом у реки", link_to(invitation_id))
        assert "Дом у реки" in sms.text
        assert sms.phone == PHONE
        eventually(lambda: api.get(INVITATIONS).json["items"][0]["smsStatus"] == "Delivered")


def test_a_second_gateway_takes_over_and_hands_back(world, agency, kannel, new_kannel, travel):
    def start_the_first():
        gateway = first_is_up.enter_context(new_kannel())
        world.configure(**gateway.settings)
        return gateway

    def invite_through(gateway):
        phone = world.phone()
        world.invite(agency, phone)
        world.work()
        eventually(lambda: phone in [sms.phone for sms in gateway.received()])
        eventually(lambda: set(messages(world)) == {"Delivered"})

    with live_server(world.app) as url, ExitStack() as first_is_up:
        world.configure(base_url=url, **as_the_second(kannel.settings))
        invite_through(start_the_first())
        first_is_up.close()
        ask_for_code(world, agency.owner.phone)
        world.work()
        invite_through(kannel)
        travel(seconds=30)
        invite_through(start_the_first())

    assert len(kannel.received()) == 2
    assert messages(world, "provider, attempts") == [
        ("kannel", 1),
        ("kannel-fallback", 2),
        ("kannel-fallback", 1),
        ("kannel", 1),
    ]


@pytest.mark.parametrize(("text", "parts"), [(TEXT, 1), ((TEXT * 3)[:134], 2)], ids=["one", "two"])
def test_cyrillic_arrives_intact_and_is_reported(kannel, server, text, parts):
    server.always("")
    provider = provider_for(kannel)

    report = provider.send(an_sms(text=text, report_url=f"{server.url}/reports/7/signature"))

    assert report == SendResult(SmsStatus.SENT)
    assert eventually(kannel.received) == [("Portal", PHONE, text, parts)]
    eventually(lambda: len(server.requests) >= 2)
    assert {(r.method, r.path) for r in server.requests} == {("GET", "/reports/7/signature")}
    statuses = {provider.read_callback(request.query).status for request in server.requests}
    assert statuses == {SmsStatus.SENT, SmsStatus.DELIVERED}


def test_a_bad_password_is_the_accounts_failure(kannel, server):
    provider = provider_for(kannel, sms_password=SECRET)
    sms = an_sms(report_url=server.url)
    assert "password" in fails_with(AccountFailure, lambda: provider.send(sms))


@pytest.mark.parametrize("phone", ["+905321234567", "nonsense"], ids=["no route", "malformed"])
def test_a_number_that_it_refuses_fails_alone(kannel, server, phone):
    report = provider_for(kannel).send(an_sms(phone, report_url=server.url))
    assert outcome(report) == (SmsStatus.FAILED, Reason.REJECTED)


def test_the_test_gateway_listens_on_loopback_only(kannel):
    sockets = [s for pid in kannel.process_ids for s in psutil.Process(pid).net_connections()]
    assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}


def test_the_request_keeps_the_query_of_the_address(server):
    server.reply(Reply("3: Queued for later delivery", 202))
    sms = an_sms(report_url=f"{server.url}/report")

    report = provider_at(f"{server.url}/cgi-bin/sendsms?smsc=mts", "kannel").send(sms)

    (request,) = server.requests
    assert (report.status, request.path) == (SmsStatus.SENT, "/cgi-bin/sendsms")
    assert request.query == {
        "smsc": "mts",
        "username": "portal",
        "password": SECRET,
        "from": "Portal",
        "to": PHONE,
        "text": TEXT,
        "coding": "2",
        "charset": "UTF-8",
        "validity": "5",
        "dlr-mask": "31",
        "dlr-url": f"{server.url}/report?status=%d",
    }


@pytest.mark.parametrize(
    "reply", [Reply("Temporal failure, try again later.", 503), Reply("Sending failed.", 500)]
)
def test_what_it_could_not_queue_is_for_later(server, reply):
    server.reply(reply)
    fails_with(TryLater, lambda: provider_at(server.url, "kannel").send(an_sms()))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("1", (SmsStatus.DELIVERED, None)),
        *((code, (SmsStatus.SENT, None)) for code in ("4", "8")),
        *((code, (SmsStatus.FAILED, Reason.REJECTED)) for code in ("2", "16")),
        ("34", (SmsStatus.FAILED, Reason.UNREACHABLE)),
        ("66", (SmsStatus.UNKNOWN, None)),
    ],
)
def test_reads_a_report(server, code, expected):
    assert outcome(provider_at(server.url, "kannel").read_callback({"status": code})) == expected


@pytest.mark.parametrize("query", [{}, {"status": "%d"}, {"status": "32"}])
def test_ignores_a_report_that_it_does_not_know(server, query):
    assert provider_at(server.url, "kannel").read_callback(query) is None
