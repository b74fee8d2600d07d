import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from portal.core import call_pool
from portal.integrations.webhooks import sending
from portal.integrations.webhooks.models import RETRY_AFTER
from portal.integrations.webhooks.retries import JITTER
from portal.worker.schedule import running_worker
from tests.support.apps import stored, with_back_channel
from tests.support.fake_provider import Hang, Reply, fake_provider
from tests.support.pages import activity_lines
from tests.support.races import at_once
from tests.support.waiting import DEADLINE, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def signed_out(listening, browser):
    """An app that is owed one logout."""
    listening.sign_in(browser)
    browser.get("/").submit("Выйти")
    return listening


def test_a_failed_logout_is_shown_and_tried_again_with_a_new_token(
    world, agency, listening, browser, travel
):
    owners, url = world.browser(agency.owner), f"{agency.url}/integrations/apps/{listening.id}"
    listening.revoke(listening.sign_in(browser)["access_token"])
    listening.server.always(Reply(status=503))
    world.work()
    assert "HTTP 503" in owners.get(url).text

    listening.server.always(Reply())
    travel(minutes=1)
    world.work()

    first, *_, second = listening.logouts
    assert (first["sid"] == second["sid"], first["jti"] == second["jti"]) == (True, False)
    assert stored(world, "app_logouts") == []
    page = owners.get(url)
    assert (page.status_code, page.path) == (200, url)
    assert "HTTP 503" not in page.text


@pytest.fixture
def given_up(world, signed_out, travel):
    signed_out.server.always(Reply(status=500))
    world.work()
    for pause in RETRY_AFTER:
        travel(seconds=pause.total_seconds() * (1 + JITTER))
        world.work()
    return signed_out


def test_the_portal_gives_up_when_a_webhook_would_and_says_so(world, agency, given_up, olga):
    assert len(given_up.server.requests) == len(RETRY_AFTER) + 1
    log = activity_lines(olga.open(f"{agency.url}/activity"))
    assert log[0] == "Приложение не получило сигнал о выходе: CRM"

    page = olga.open(agency.url).click("Приложение «CRM» не получило сигнал о выходе")
    assert page.all(".notice.error li") == ["Анна Иванова"]
    assert "Анна Иванова" not in page.submit("Их сеансы уже завершены").text
    assert "сигнал о выходе" not in olga.open(agency.url).text


def test_a_logout_that_was_given_up_can_be_sent_again(world, agency, given_up, olga, travel):
    given_up.server.always(Reply())
    olga.open(f"{agency.url}/integrations/apps/{given_up.id}").submit("Повторить сейчас")
    travel(seconds=2)
    world.work()

    assert stored(world, "app_logouts") == []


def test_taking_the_address_away_drops_no_waiting_logout_in_silence(
    world, agency, signed_out, olga
):
    url = f"{agency.url}/integrations/apps/{signed_out.id}"
    olga.open(f"{url}/settings").submit("Сохранить", backchannelLogoutUri="")
    world.work()

    assert olga.open(url).all(".notice.error li") == ["Анна Иванова"]


def test_an_app_rests_as_long_as_it_asks(world, signed_out, travel):
    signed_out.server.reply(Reply(status=429, headers=[("Retry-After", "1800")]))
    for minutes, calls in [(0, 1), (20, 1), (11, 2)]:
        travel(minutes=minutes)
        world.work()
        assert len(signed_out.server.requests) == calls


def test_changing_the_app_ends_its_rest(world, agency, signed_out, travel):
    signed_out.server.reply(Reply(status=429, headers=[("Retry-After", "1800")]))
    world.work()
    settings = f"{agency.url}/integrations/apps/{signed_out.id}/settings"
    world.browser(agency.owner).get(settings).submit("Сохранить", name="Другое")
    travel(minutes=1)
    world.work()

    assert len(signed_out.server.requests) == 2


@pytest.mark.parametrize("attempts", [0, len(RETRY_AFTER)])
def test_a_hanging_logout_is_given_up_at_shutdown_and_is_no_attempt(
    world, signed_out, monkeypatch, attempts
):
    world.rows("UPDATE integrations.app_logouts SET attempts = :n", n=attempts)
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", DEADLINE)
    monkeypatch.setattr(call_pool, "_LAST_CHANCE_SECONDS", 0)
    signed_out.server.reply(Hang())
    with running_worker(world.app):
        eventually(lambda: signed_out.server.requests)

    assert signed_out.server.finished == []
    assert [logout.attempts for logout in stored(world, "app_logouts")] == [attempts]


def test_a_redirect_is_not_followed(world, signed_out):
    with fake_provider() as elsewhere:
        signed_out.server.always(Reply(status=307, headers=(("Location", elsewhere.url),)))
        world.work()

    assert elsewhere.requests == []
    assert [logout.http_status for logout in stored(world, "app_logouts")] == [307]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_private_address_is_refused_at_each_send(world, signed_out, scheme):
    address = signed_out.server.url.replace("http", scheme)
    sql = "UPDATE integrations.apps SET backchannel_logout_uri = :address WHERE id = :id"
    world.rows(sql, address=address, id=signed_out.id)
    world.configure(webhooks_allow_private=False)

    world.work()

    assert signed_out.server.requests == []
    assert [logout.failure for logout in stored(world, "app_logouts")] == ["PrivateAddress"]


def test_two_workers_send_a_logout_once(world, signed_out):
    at_once(world.work, world.work)

    assert len(signed_out.logouts) == 1


def test_an_app_that_hangs_delays_no_other(world, agency, listening, browser):
    released = threading.Event()
    listening.server.always(lambda _: released.wait(DEADLINE))
    with with_back_channel(world, agency) as quick, ThreadPoolExecutor(1) as thread:
        for app in (listening, listening, quick, quick):
            app.sign_in(browser)
        browser.get("/").submit("Выйти")

        working = thread.submit(world.work)
        try:
            eventually(lambda: len(quick.server.finished) == 2 and listening.server.requests)
            assert (len(listening.server.requests), listening.server.finished) == (1, [])
        finally:
            released.set()
        working.result()
    assert len(listening.logouts) == 2
