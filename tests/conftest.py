import gc
import logging
import os
import signal
import sys
from contextlib import ExitStack, nullcontext, suppress
from datetime import timedelta
from functools import cache
from itertools import count
from subprocess import CompletedProcess

import pytest
import structlog
from hypothesis import settings as hypothesis_settings
from joserfc.jwk import RSAKey

from portal.app import create_app
from portal.cli.main import main
from portal.core import clock
from portal.core.db import schema
from portal.core.db.session import db
from portal.core.embedded import EmbeddedError, EmbeddedPostgres
from portal.core.embedded.conda_prefix import fetched_bin_folder
from portal.core.events import readers
from portal.settings import Settings
from tests.support.databases import empty_tables, scratch_database
from tests.support.pgbouncer import through_pgbouncer
from tests.support.slow import starts_programs
from tests.support.world import World

pytest.register_assert_rewrite(
    "tests.browser.double_clicks", "tests.guards.walk", "tests.support.broker"
)
pytest_plugins = ["tests.support.conda_channel", "tests.support.debian_postgres"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


_WITHHELD = pytest.StashKey[dict]()


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "any_broker: needs Kafka, but neither empties it nor cuts it off"
    )
    config.addinivalue_line("markers", "slow: starts programs or takes long; not in `make test`")
    config.addinivalue_line("markers", "journey: the one slow test that `make test` runs too")
    gc.set_threshold(50_000)  # at the usual 700, collecting takes 7% of the time
    withheld = config.stash[_WITHHELD] = {}
    for name in list(os.environ):
        if name.startswith("PORTAL_") and not name.startswith("PORTAL_TEST_"):
            # Never a developer's real database or SMS account.
            withheld[name] = os.environ.pop(name)


@pytest.fixture
def withheld_variable(pytestconfig):
    """Looks one up, for `tests/live` alone. A function, so that a failure prints no secret."""
    return lambda name: pytestconfig.stash[_WITHHELD].get(name)


def pytest_itemcollected(item):
    if "broker" in item.fixturenames and "bare_broker" not in item.fixturenames:
        item.add_marker("any_broker")
    if starts_programs(item.path, [item.originalname, *item.fixturenames]):
        item.add_marker("slow")


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests stay to the end


def pytest_xdist_auto_num_workers():
    if os.environ.get("PORTAL_TEST_KAFKA_BOOTSTRAP_SERVERS"):
        return 0  # the topics' names are fixed, so workers would read each other's records
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"CI allows no skips. {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _fetched_postgres():
    """Beforehand, or the progress would be in the output of whichever command came first."""
    with suppress(EmbeddedError):  # a test that needs the programs fails by itself
        fetched_bin_folder()


@pytest.fixture(scope="session")
def server_url(request, tmp_path_factory):
    """A PostgreSQL server on which the tests may create databases."""
    if url := os.environ.get("PORTAL_TEST_DATABASE_URL"):
        yield url
    elif os.environ.get("PORTAL_TEST_DEBIAN_POSTGRES"):
        yield request.getfixturevalue("debian_server_url")
    else:
        with EmbeddedPostgres(tmp_path_factory.mktemp("server")) as server:
            yield server.url


@pytest.fixture(scope="session")
def base_settings(server_url):
    route = through_pgbouncer if os.environ.get("PORTAL_TEST_PGBOUNCER") else nullcontext
    with scratch_database(server_url) as direct_url, route(direct_url) as url:
        yield Settings(
            database_url=url,
            secret_key="a key that only tests use",
            base_url="http://portal.test",
        )


@pytest.fixture(scope="session")
def migrated_app(base_settings):
    app = create_app(base_settings)
    with app.app_context():
        schema.migrate()
    yield app
    with app.app_context():
        db.engine.dispose()


@pytest.fixture(autouse=True)
def _reused_rsa_keys(monkeypatch):
    """Each test's keys differ, but the next test gets the same ones: one takes 0.2 s to make."""
    numbers = count()
    monkeypatch.setattr(RSAKey, "generate_key", lambda size: _rsa_key(size, next(numbers)))


@cache
def _rsa_key(size, _number, generate=RSAKey.generate_key):
    return generate(size)


@pytest.fixture
def world(migrated_app, base_settings, tmp_path, monkeypatch):
    """An empty installation."""
    empty_tables(migrated_app)
    monkeypatch.setattr(readers, "SEQUENCER_PATIENCE_SECONDS", 0.01)  # no worker is running
    migrated_app.config["SETTINGS"] = base_settings.model_copy(update={"data_dir": tmp_path})
    return World(migrated_app)


@pytest.fixture
def agency(world):
    """An active agency with its owner and nobody else."""
    return world.company("Дом у реки", owner_name="Ольга Смирнова")


@pytest.fixture
def olga(world, agency):
    """The browser of the agency's owner."""
    return world.browser(agency.owner)


@pytest.fixture
def owner(world, agency):
    return world.owner_api(agency)


@pytest.fixture
def travel():
    """`travel(days=15)` moves the portal's clock forward until the test ends."""
    with ExitStack() as trips:
        yield lambda **span: trips.enter_context(clock.set_back(-timedelta(**span)))


@pytest.fixture
def midday(travel):
    """Moves to noon in Moscow. At night, SMS to many people wait for the morning."""
    travel(hours=(9 - clock.now().hour) % 24)


@pytest.fixture
def portal(capfd, monkeypatch):
    """Runs a command in this process, which saves the seconds that a new one spends on imports."""

    def run(*arguments, **settings):
        capfd.readouterr()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["portal", *map(str, arguments)])
            patch.setattr(logging.root, "handlers", [])
            for name, value in settings.items():
                patch.setenv(f"PORTAL_{name.upper()}", str(value))
            on_sigterm, log_config = signal.getsignal(signal.SIGTERM), structlog.get_config()
            try:
                with pytest.raises(SystemExit) as exit_:
                    main()
            finally:
                signal.signal(signal.SIGTERM, on_sigterm)
                structlog.configure(**log_config)
        return CompletedProcess(arguments, exit_.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture
def run(world, portal):
    """On the world's database, unless told otherwise."""
    usual = {n: getattr(world.settings, n) for n in ("data_dir", "database_url", "secret_key")}
    return lambda *arguments, **settings: portal(*arguments, **usual | settings)
