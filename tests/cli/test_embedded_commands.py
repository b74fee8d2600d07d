"""With no settings and no `serve`, a command runs the embedded database for its own duration."""

import json
import signal
from contextlib import ExitStack, closing

import psycopg

from portal.core.embedded import EmbeddedPostgres
from tests.support.installations import Installation, answer, complaint
from tests.support.waiting import eventually, free_port


def test_the_first_command_sets_everything_up_and_leaves_nothing_running(tmp_path, portal):
    installation = Installation(tmp_path)

    created = answer(
        installation.run("company", "create", "--name", "Дом", "--owner-phone", "89123456789")
    )

    assert not installation.database_is_running()
    listed = answer(portal("company", "list", data_dir=installation.data_dir))
    assert listed["companyId"] == created["companyId"]
    assert "not running" in complaint(portal("database-url", data_dir=installation.data_dir))


def test_a_terminated_command_stops_the_database(tmp_path, portal):
    installation = Installation(tmp_path)
    with ExitStack() as cleanup, ExitStack() as our_hold:
        server = our_hold.enter_context(EmbeddedPostgres(installation.data_dir))
        portal("migrate", data_dir=installation.data_dir)
        blocker = cleanup.enter_context(closing(psycopg.connect(server.url)))
        blocker.execute("LOCK identity.companies")
        command = cleanup.enter_context(installation.start("company", "list"))
        eventually(lambda: blocker.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)
        our_hold.close()

        assert command.stop(signal.SIGTERM) == 1

        assert not installation.database_is_running()
        assert command.output.strip() == "Error: interrupted"


def test_the_downloads_progress_stays_out_of_the_answer(tmp_path, portal, channel):
    result = portal("status", data_dir=tmp_path)

    assert result.returncode == 0
    assert "database" in json.loads(result.stdout)
    assert "Downloading" in result.stderr


def test_a_failed_download_names_the_setting_that_avoids_it(tmp_path, portal, channel, real_bin):
    channel.is_up = False

    failed = portal("status", data_dir=tmp_path)

    assert (failed.returncode, failed.stdout) == (1, "")
    *_progress, error = failed.stderr.splitlines()
    assert error.startswith("Error: Cannot fetch PostgreSQL 18")
    assert "PORTAL_POSTGRES_BIN" in error
    channel.requests.clear()
    assert "database" in answer(portal("status", data_dir=tmp_path, postgres_bin=real_bin))
    assert channel.requests == []


def test_the_demo_uses_the_named_programs(tmp_path):
    installation = Installation(tmp_path, postgres_bin="missing")

    line = complaint(installation.run("demo", "--port", str(free_port())))

    assert f"{tmp_path / 'missing'} has no `postgres`" in line
