"""What managers and operators see of real Kannel's delivery reports, and of its going down."""

import pytest

from portal.chasing import select_all
from tests.chasing.scenes import invite_many, listed
from tests.support.live import live_server
from tests.support.smpp import mobile_operator
from tests.support.sms import ask_for_code, messages, resend
from tests.support.waiting import eventually

pytest_plugins = ["tests.support.kannel"]

RESEND_ALL, RESEND = "Повторить SMS всем…", "Повторить SMS"


@pytest.fixture
def console(world):
    return world.browser(world.operator())


@pytest.fixture
def reports_reach_us(world, olga, console):
    """Both have signed in by then, with codes from the SMS file."""
    world.rows("DELETE FROM notifications.sms_messages")
    with live_server(world.app) as url:
        world.configure(base_url=url)
        yield


@pytest.fixture
def network(world, reports_reach_us, new_kannel):
    with mobile_operator() as operator, new_kannel(operator) as gateway:
        world.configure(**gateway.settings)
        yield operator


def send_and_wait_for(world, *statuses):
    world.work()
    eventually(lambda: sorted(messages(world)) == sorted(statuses))


def test_an_undelivered_sms_is_on_its_tab_until_a_resend_arrives(
    world, agency, olga, network, travel
):
    network.unreachable.add(phone := world.phone())
    lost, _ = world.invite(agency, phone), world.invite(agency)
    send_and_wait_for(world, "Delivered", "Failed")

    tab = olga.get(f"{agency.url}/invitations?status=NotDelivered")
    assert listed(tab) == [str(lost)]
    assert "не доставлено" in olga.get(f"{agency.url}/invitations/{lost}").text

    network.unreachable.clear()
    travel(minutes=2)
    assert resend(world, agency, lost).status_code == 202
    send_and_wait_for(world, "Delivered", "Delivered", "Failed")
    assert listed(olga.get(tab.url)) == []


def test_the_console_shows_what_became_of_each_code(world, console, network, travel):
    anna = world.user()
    network.unreachable.add(anna.phone)
    ask_for_code(world, anna.phone)
    send_and_wait_for(world, "Failed")
    network.unreachable.clear()
    travel(seconds=61)
    ask_for_code(world, anna.phone)
    send_and_wait_for(world, "Delivered", "Failed")

    page = console.get("/operator/people").submit("Найти", phoneNumber=anna.phone)

    assert page.all(".rows > li > span") == ["доставлено", "не доставлено"]
    assert "report 2" in page.all(".rows > li")[-1]


def test_a_gateway_that_dies_during_a_bulk_resend_loses_and_doubles_nothing(
    world, agency, olga, reports_reach_us, new_kannel, travel, monkeypatch
):
    monkeypatch.setattr(select_all, "CHUNK_SIZE", 3)
    phones = [world.invitation(id_).phone_number for id_ in invite_many(world, agency, 8)]

    with new_kannel() as first:
        world.configure(**first.settings)
        send_and_wait_for(world, *["Delivered"] * 8)
        travel(minutes=2)
        progress = olga.get(f"{agency.url}/invitations").submit(RESEND_ALL).submit(RESEND)
        world.run_jobs(lambda name: name != "chase-invitations")
        eventually(lambda: messages(world) == ["Delivered"] * 11 and len(first.received()) == 11)
    world.work()

    assert messages(world).count("Queued") == 5
    assert "Поставлено в очередь SMS: 8." in olga.get(progress.url).text
    assert messages(world, "status, reason").count(("Queued", "Retrying")) >= 1
    assert listed(olga.get(f"{agency.url}/invitations?status=NotDelivered")) == []

    with new_kannel() as second:
        world.configure(**second.settings)
        travel(minutes=16)
        send_and_wait_for(world, *["Delivered"] * 16)
        eventually(lambda: len(second.received()) == 5)

    assert sorted(sms.phone for sms in first.received() + second.received()) == sorted(phones * 2)
