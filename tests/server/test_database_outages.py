"""Real processes on a PostgreSQL that the test kills or freezes, and starts again."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import psycopg
import pytest
from bs4 import BeautifulSoup

from portal.app import create_app
from portal.core.db import schema
from portal.core.db.session import db
from portal.core.embedded import EmbeddedPostgres
from portal.settings import Settings
from tests.support.databases import scratch_database
from tests.support.installations import Installation, complaint, frozen_database, kill
from tests.support.waiting import DEADLINE, eventually
from tests.support.world import World

SECRET_KEY = "a key that only tests use"
METRICS_TOKEN = "for prometheus"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """To the portal this is an outside database, so `serve` does not restart it."""
    folder = tmp_path_factory.mktemp("outages")
    with EmbeddedPostgres(folder / "data") as database:
        settings = {"database_url": database.url, "secret_key": SECRET_KEY}
        installation = Installation(folder, metrics_token=METRICS_TOKEN, **settings)
        with installation.serve("serve", "--workers", "1") as server:
            world = World(create_app(Settings(data_dir=folder, base_url=server.url, **settings)))
            agency = world.company()
            token = world.token(agency.owner, agency)
            yield SimpleNamespace(
                database=database,
                installation=installation,
                server=server,
                world=world,
                agency=agency,
                token=token,
            )
            with world.app.app_context():
                db.engine.dispose()


def invite_and_wait_for_the_sms(site):
    phone = site.world.phone()
    assert site.server.invite(site.token, phone).status_code == 201
    (sms,) = eventually(lambda: site.installation.sms(phone))
    return sms.partition(site.server.url)[2]


@pytest.fixture
def outage(site):
    """Gives the path of an invitation's page."""
    link = invite_and_wait_for_the_sms(site)
    assert kill(site.installation.database_processes())
    yield link
    site.database.ensure_running()


def test_while_it_is_away_callers_are_told_to_come_back_and_then_all_recovers(site, outage):
    server = site.server
    refused = server.invite(site.token, site.world.phone())
    assert (refused.status_code, refused.json()["code"]) == (503, "SERVICE_UNAVAILABLE")
    assert int(refused.headers["Retry-After"]) > 0

    signed_in = {"Cookie": "portal_session=any"}
    for path, headers in [(outage, {}), ("/", signed_in), (f"{site.agency.url}/team", signed_in)]:
        page = httpx.get(server.url + path, headers=headers, trust_env=False, timeout=DEADLINE)
        assert page.status_code == 503
        assert int(page.headers["Retry-After"]) > 0
        html = BeautifulSoup(page.text, "html.parser")
        assert html.h1.text.strip() == refused.json()["title"]
        assert server.get(html.select_one("link[rel=stylesheet]")["href"]).status_code == 200

    assert (server.get("/healthz").status_code, server.get("/readyz").status_code) == (200, 503)
    assert "\nportal_database_up 0.0\n" in server.get("/metrics", METRICS_TOKEN).text
    eventually(lambda: any("job" in line for line in server.logged("database.unavailable")))

    site.database.ensure_running()

    invite_and_wait_for_the_sms(site)
    assert [server.get(path).status_code for path in (outage, "/readyz")] == [200, 200]
    assert "\nportal_database_up 1.0\n" in server.get("/metrics", METRICS_TOKEN).text
    assert server.logged("child.exited") + server.logged("request.failed") == []


def test_the_first_requests_after_an_outage_that_no_request_saw_succeed(site):
    def several_at_once():
        with ThreadPoolExecutor(4) as clients:
            answers = clients.map(site.server.get, ["/api/v1/me"] * 16, [site.token] * 16)
            return {answer.status_code for answer in answers}

    assert several_at_once() == {200}  # fills the pool with connections that are about to die
    assert kill(site.installation.database_processes())
    site.database.ensure_running()

    assert several_at_once() == {200}


def fill_the_queue(site):
    """As the portal's own probes do in some minutes."""
    for _ in range(10_000):
        if site.database._server._has_a_full_queue():
            return
    pytest.fail("the queue never filled")


@pytest.mark.parametrize("is_long", [False, True], ids=["just now", "for minutes"])
def test_a_frozen_database_is_given_up_on_and_then_all_recovers(site, portal, is_long):
    server = site.server
    invite_and_wait_for_the_sms(site)  # so that the pools hold open connections
    noticed = len(server.logged("database.frozen"))

    with frozen_database(site.installation):
        if is_long:
            fill_the_queue(site)
        assert server.invite(site.token, site.world.phone()).status_code == 503
        assert server.get("/readyz").status_code == 503
        assert "\nportal_database_up 0.0\n" in server.get("/metrics", METRICS_TOKEN).text
        assert "does not answer" in complaint(portal("status", data_dir=site.installation.data_dir))
        eventually(lambda: len(server.logged("database.frozen")) > noticed)

    eventually(server.is_ready)
    invite_and_wait_for_the_sms(site)
    assert server.logged("child.exited") + server.logged("request.failed") == []


def test_several_processes_migrate_an_empty_database_at_once(tmp_path, server_url):
    waiting = """
        SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'
    """
    with scratch_database(server_url) as url, ExitStack() as cleanup:
        installation = Installation(tmp_path, database_url=url, secret_key=SECRET_KEY)
        world = World(create_app(Settings(database_url=url, secret_key=SECRET_KEY)))
        watcher = cleanup.enter_context(psycopg.connect(url, autocommit=True))
        with world.transaction():  # holds them all back, each having seen an empty database
            schema.lock_migrations()
            runs = [cleanup.enter_context(installation.start("migrate")) for _ in range(3)]
            eventually(lambda: watcher.execute(waiting).fetchone() == (len(runs),))

        assert [(run.process.wait(DEADLINE), run.output) for run in runs] == [(0, "")] * len(runs)
        assert world.count("role_definitions") == 2
        with world.app.app_context():
            assert schema.is_migrated()
            db.engine.dispose()
