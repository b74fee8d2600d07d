"""With no settings and no `serve`, a command runs the embedded database for its own duration."""

import json
import signal
import sys
import zipfile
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


def test_serve_backs_up_daily_unless_told_not_to(tmp_path, portal):
    backups = tmp_path / "data" / "backups"
    off = Installation(tmp_path, backup_dir="off")
    with off.serve("serve", "--workers", "1"):

        def jobs():
            return {job["name"] for job in answer(portal("status", data_dir=off.data_dir))["jobs"]}

        eventually(lambda: "clean-up" in jobs())
        assert "back-up" not in jobs()
    assert not backups.exists()
    assert not (tmp_path / "off").exists()

    with Installation(tmp_path).serve("serve", "--workers", "1") as server:
        (made,) = eventually(lambda: server.logged("backup.made"))
    key = zipfile.Path(backups / made["file"], "secret-key").read_text()
    assert key == (off.data_dir / "secret-key").read_text()


def test_an_https_address_is_not_served_until_the_proxies_are_counted(
    tmp_path, portal, pytestconfig
):
    given = {"data_dir": tmp_path / "data", "base_url": "https://agents.example.com"}

    served = portal("serve", "--port", free_port(), **given)
    loaded = Installation(tmp_path, program=sys.executable, **given).run(
        pytestconfig.rootpath / "wsgi.py"
    )

    assert "PORTAL_TRUSTED_PROXIES is required" in complaint(served)
    assert loaded.returncode == 1
    assert "PORTAL_TRUSTED_PROXIES is required" in loaded.stderr
    assert list(tmp_path.iterdir()) == []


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
    result = portal("user", "create", "--phone", "89123456789", data_dir=tmp_path)

    assert result.returncode == 0
    assert "userId" in json.loads(result.stdout)
    assert "Downloading" in result.stderr


def test_a_failed_download_names_the_setting_that_avoids_it(tmp_path, portal, channel, real_bin):
    channel.is_up = False

    failed = portal("migrate", data_dir=tmp_path)

    assert (failed.returncode, failed.stdout) == (1, "")
    *_progress, error = failed.stderr.splitlines()
    assert error.startswith("Error: Cannot fetch PostgreSQL 18")
    assert "PORTAL_POSTGRES_BIN" in error
    channel.requests.clear()
    assert portal("migrate", data_dir=tmp_path, postgres_bin=real_bin).returncode == 0
    assert channel.requests == []


def test_the_demo_uses_the_named_programs(tmp_path):
    installation = Installation(tmp_path, postgres_bin="missing")

    line = complaint(installation.run("demo", "--port", str(free_port())))

    assert f"{tmp_path / 'missing'} has no `postgres`" in line
