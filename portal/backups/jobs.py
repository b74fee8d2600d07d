"""The worker's jobs for backups."""

from collections.abc import Iterator

from portal.backups.daily import DailyBackups
from portal.backups.record import Record
from portal.core.features import Job, Worker


def jobs(worker: Worker) -> Iterator[Job]:
    if folder := worker.settings.backup_dir:
        backups = worker.keep(DailyBackups(worker.settings, folder))
        yield Job("back-up", 10, backups.step, is_failing=backups.is_failing)
        record = Record.in_folder(folder)
        yield Job("record-removals", 0.5, record.step, runs_at_exit=True, when=record.is_behind)
