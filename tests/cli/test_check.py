import pytest

from portal import __version__
from portal.core.telemetry.job_runs import JobTally
from portal.sms.sender.holds import hold_queue
from tests.support.installations import answer
from tests.support.live import live_server
from tests.support.waiting import free_port

pytestmark = pytest.mark.slow

SMS = {"sms_provider": "smsru", "sms_api_key": "k", "sms_url": "http://127.0.0.1:1"}


@pytest.fixture
def check(world, portal, tmp_path):
    """Of a portal that is served, backed up and has a worker. Gives the lines that are not ok."""
    names = ("database_url", "secret_key", "data_dir")
    usual = {name: getattr(world.settings, name) for name in names} | SMS
    (tally := JobTally()).note("clean-up", failed=False)
    with world.app.app_context():
        tally.write_down()
    answer(portal("backup", tmp_path / "backup.zip", **usual))

    with live_server(world.app) as url:

        def run(**settings):
            done = portal("check", **usual | {"base_url": url} | settings)
            failed = [line[7:] for line in done.stdout.splitlines() if line.startswith("FAILED")]
            assert (done.returncode, "ok     " in done.stdout) == (bool(failed), True)
            return dict(line.split(": ", 1) for line in failed)

        yield run
    world.rows("COMMENT ON SCHEMA identity IS NULL")


def test_a_sound_installation_passes_and_each_fault_says_what_to_do(world, check):
    assert check() == {}

    nowhere = f"127.0.0.1:{free_port()}"
    found = check(base_url=f"http://{nowhere}", sms_provider="file", database_pool=1000)
    assert found.keys() == {"address", "sms", "connections"}
    assert "lower PORTAL_DATABASE_POOL" in found["connections"]

    with world.transaction():
        hold_queue("code 201: no money", "smsru")
    assert "smsru said “code 201: no money”" in check()["sms"]


def test_a_wrong_clock_a_silent_worker_and_an_old_backup(check, travel):
    travel(days=8)

    assert check().keys() == {"clock", "worker", "backups"}


def test_the_first_daily_backup_is_no_fault_until_it_fails(world, check, tmp_path):
    world.rows("COMMENT ON SCHEMA identity IS NULL")  # no backup has been made
    assert check(backup_dir=tmp_path) == {}

    (tally := JobTally()).note("back-up", failed=True)
    with world.app.app_context():
        tally.write_down()
    assert check(backup_dir=tmp_path).keys() == {"backups"}


def test_a_broker_that_does_not_answer(check):
    assert "PORTAL_KAFKA_" in check(kafka_bootstrap_servers=f"127.0.0.1:{free_port()}")["kafka"]


def test_the_version_is_shown_wherever_an_operator_looks(world, portal, run, tmp_path):
    assert portal("--version").stdout.split()[-1] == __version__
    assert answer(run("status"))["version"] == __version__
    assert answer(run("backup", tmp_path / "backup.zip"))["version"] == __version__
    world.rows("COMMENT ON SCHEMA identity IS NULL")
    assert __version__ in world.browser(world.operator()).open("/operator/installation").text
