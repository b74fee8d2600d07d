"""Makes a checked backup each day, in a process of its own, and deletes the oldest."""

import fcntl
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path

import structlog

from portal.core import clock
from portal.core.db.backups import (
    BackupError,
    may_replace,
    predates_every_account,
    require_replaceable,
)
from portal.core.installation import child_environment
from portal.settings import Settings

RETRY_AFTER = timedelta(hours=1)

_OURS = "portal-[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].zip"

log = structlog.get_logger()


class DailyBackups:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings, self._folder = settings, folder
        self._unfinished = folder / ".unfinished"
        self._latest = folder / ".latest"  # names the one made last, whatever the clock said
        self._running: tuple[subprocess.Popen[str], str] | None = None
        self._held = ExitStack()
        self._not_before: datetime | None = None
        self._has_failed = False

    def is_failing(self) -> bool:
        """True from a failure until the day has its backup, also between the tries."""
        return self._has_failed and self._not_before is not None

    def step(self) -> bool:
        """Starts a due backup or collects a finished one.

        It never waits, so the worker can stop.
        """
        try:
            if self._running is None:
                self._start_if_due()
            elif self._running[0].poll() is not None:
                self._finish(*self._running)
        except Exception:
            self._has_failed = True
            raise
        self._has_failed = self.is_failing()
        return False

    def close(self) -> None:
        if self._running:
            self._running[0].terminate()
            self._running[0].communicate()
        self._running = None
        self._held.close()

    def _start_if_due(self) -> None:
        now = clock.now()
        name = f"portal-{now:%Y-%m-%d}.zip"
        if self._not_before and now < self._not_before <= now + RETRY_AFTER:
            return  # a longer wait would mean that the clock has stepped back
        self._not_before = now + RETRY_AFTER  # stays only if something below fails
        with ExitStack() as held:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = held.enter_context((self._folder / ".lock").open("a"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:  # another worker is at it
                self._not_before = None
                return
            require_replaceable(self._folder / name)  # or another's would pass for the day's own
            if self._is_made(name):
                self._not_before = None
                return
            shutil.rmtree(self._unfinished, ignore_errors=True)
            self._unfinished.mkdir(mode=0o700)
            self._running = self._spawn(self._unfinished / name, lock.fileno()), name
            self._held = held.pop_all()

    def _is_made(self, name: str) -> bool:
        """Whether the day has its backup.

        One named under a wrong clock does not count, nor one from before the first account.
        """
        latest = self._latest.read_text() if self._latest.exists() else name
        file = self._folder / name
        return latest == name and file.exists() and not predates_every_account(file)

    def _spawn(self, file: Path, lock: int) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "portal", "backup", "--check", str(file)],
            env=os.environ | child_environment(self._settings),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            pass_fds=[lock],  # it may outlive a killed worker
        )

    def _finish(self, process: subprocess.Popen[str], name: str) -> None:
        self._running = None
        with self._held:
            _, said = process.communicate()
            if process.returncode:
                raise BackupError(said.strip().rpartition("\n")[2] or "the backup was killed")
            (self._unfinished / name).replace(self._folder / name)
            self._latest.write_text(name)
            self._not_before = None
            self._delete_oldest(newest=name)
        log.info("backup.made", file=name)

    def _delete_oldest(self, newest: str) -> None:
        """Deletes all but the latest backups.

        Any dated after the newest were made earlier, under another clock, and go first.
        """
        own = filter(may_replace, self._folder.glob(_OURS))
        by_age = sorted(own, key=lambda file: (file.name <= newest, file.name))
        for old in by_age[: -self._settings.backups_kept]:
            old.unlink()
