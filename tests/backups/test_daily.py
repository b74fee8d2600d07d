"""Each backup here is a real process, so the tests are few."""

import json
import stat
import zipfile
from contextlib import ExitStack, closing
from datetime import timedelta
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
from structlog.testing import capture_logs

from portal.backups.daily import DailyBackups
from portal.console.gauges import gauges
from portal.console.status import current_status
from portal.core import clock
from portal.core.db.backups import BackupError, Manifest, note_backup
from portal.core.installation import replace_generated_key
from portal.worker.schedule import running_worker
from tests.support.waiting import eventually

OLDER = ["portal-2020-01-01.zip", "portal-2020-01-02.zip", "portal-before-upgrade.zip"]


@pytest.fixture
def folder(world, tmp_path):
    folder = tmp_path / "backups"
    folder.mkdir()
    for name in OLDER:
        (folder / name).touch()
    world.configure(backup_dir=folder, backups_kept=2)
    world.rows("COMMENT ON SCHEMA identity IS NULL")
    yield folder
    world.rows("COMMENT ON SCHEMA identity IS NULL")


@pytest.fixture
def job(world, folder):
    with ExitStack() as cleanup:
        yield lambda: cleanup.enter_context(closing(DailyBackups(world.settings, folder)))


def names(folder):
    return sorted(file.name for file in folder.glob("*.zip"))


def finish(job):
    eventually(lambda: job.step() or job._running is None)


def status(world):
    with world.transaction():
        return current_status()


def test_the_worker_makes_one_with_the_generated_key_and_deletes_only_its_own_oldest(
    world, agency, folder, job
):
    replace_generated_key(world.settings, world.settings.secret_key)
    with capture_logs() as logs, running_worker(world.app):
        (made,) = eventually(lambda: [e["file"] for e in logs if e["event"] == "backup.made"])

    assert names(folder) == [OLDER[1], made, OLDER[2]]
    assert stat.S_IMODE((folder / made).stat().st_mode) == 0o600
    with zipfile.ZipFile(folder / made) as archive:
        assert archive.read("secret-key").decode() == world.settings.secret_key
        assert agency.owner.phone in archive.read("identity.users").decode()
    assert status(world).backup.age_seconds is not None


def test_two_workers_begin_one_a_day_and_a_stopped_one_leaves_no_half(folder, job, travel):
    first, second = job(), job()
    (folder / f"portal-{clock.now():%Y-%m-%d}.zip").touch()
    before = names(folder)
    first.step()
    assert not first._running

    travel(days=1)
    first.step()
    second.step()
    assert (bool(first._running), bool(second._running)) == (True, False)

    first.close()
    assert names(folder) == before
    second.step()
    assert second._running


def today():
    return f"portal-{clock.now():%Y-%m-%d}.zip"


def test_the_one_just_made_is_kept_when_the_clock_has_gone_ahead_and_back(
    world, agency, folder, job
):
    world.configure(backups_kept=1)
    backups = job()
    with world.app.app_context():
        with clock.set_back(timedelta(days=-1)):
            finish(backups)
            assert names(folder) == [today(), OLDER[2]]

        finish(backups)
        assert names(folder) == [today(), OLDER[2]]
        backups.step()
        assert not backups._running


def test_a_file_that_was_named_ahead_of_time_is_not_that_days_backup(world, folder, job, travel):
    world.configure(backups_kept=7)
    with clock.set_back(timedelta(days=-1)):
        (folder / today()).touch()
    backups = job()
    with world.app.app_context():
        finish(backups)

        travel(days=1)
        assert (folder / today()).exists()
        backups.step()
    assert backups._running


def test_the_wait_after_a_failure_does_not_grow_when_the_clock_steps_back(folder, job):
    backups = job()
    (folder / ".lock").mkdir()
    with clock.set_back(timedelta(days=-1)), pytest.raises(IsADirectoryError):
        backups.step()
    (folder / ".lock").rmdir()

    backups.step()
    assert backups._running


def test_another_installations_backups_are_neither_deleted_nor_taken_for_ours(
    world, folder, job, travel
):
    theirs = today()
    with zipfile.ZipFile(folder / theirs, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"columns": {"identity.users": ["id", "x"]}}))
        archive.writestr("identity.users", f"{uuid4()}\tx\n")
    world.configure(backups_kept=1)
    backups = job()

    with world.app.app_context():
        with pytest.raises(BackupError, match="not a backup of this installation"):
            backups.step()
        travel(days=1)
        finish(backups)

    assert names(folder) == [theirs, today(), OLDER[2]]


def test_one_that_does_not_restore_is_not_kept_and_is_tried_again_in_an_hour(
    world, folder, job, travel
):
    backups = job()
    world.rows("ALTER TABLE identity.users ADD by_hand int")  # no migration makes it
    try:
        with pytest.raises(BackupError, match="by_hand"):
            finish(backups)
    finally:
        world.rows("ALTER TABLE identity.users DROP by_hand")

    assert names(folder) == OLDER
    assert status(world).backup.taken_at is None
    scratch = f"{urlsplit(world.settings.database_url).path[1:41]}_restore_check"
    assert world.rows("SELECT 1 FROM pg_database WHERE datname = :name", name=scratch) == []
    backups.step()
    assert not backups._running
    travel(hours=1)
    backups.step()
    assert backups._running


def test_its_age_is_in_the_status_the_metrics_and_the_console(world, folder, travel):
    world.configure(backup_dir=None)
    console = world.browser(world.operator())

    def warnings():
        return " ".join(console.get("/operator").all("main .warning"))

    assert "копия" not in warnings()
    world.configure(backup_dir=folder)
    assert "ещё ни разу" in warnings()

    taken_at = clock.now()
    with world.app.app_context():
        note_backup(Manifest(1, "", taken_at.isoformat(), "", {}, {}))
    travel(hours=35)
    assert "копия" not in warnings()
    travel(hours=2)

    assert "копия не делалась с" in warnings()
    assert status(world).backup.age_seconds // 3600 == 37
    values = {
        each.name: each.samples[0].value for each in gauges(status(world), None) if each.samples
    }
    assert values["portal_backup_timestamp_seconds"] == taken_at.timestamp()
    assert values["portal_backup_daily"] == 1


def test_the_wait_after_a_failure_counts_as_no_success(world, folder):
    world.configure(backup_dir=folder / OLDER[0] / "below a file")

    def record():
        return next((job for job in status(world).jobs if job.name == "back-up"), None)

    with running_worker(world.app):
        eventually(lambda: (job := record()) and job.runs > 1)

    assert (record().failures, record().succeeded_at) == (record().runs, None)
