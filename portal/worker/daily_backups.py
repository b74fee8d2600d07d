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
from portal.core.backups import BackupError
from portal.settings import ENV_PREFIX, Settings

RETRY_AFTER = timedelta(hours=1)

_OURS = "portal-[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].zip"

log = structlog.get_logger()


class DailyBackups:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings, self._folder = settings, folder
        self._unfinished = folder / ".unfinished"
        self._running: tuple[subprocess.Popen[str], str] | None = None
        self._held = ExitStack()
        self._not_before: datetime | None = None
        self._has_failed = False

    def is_failing(self) -> bool:
        """From a failure until the day has its backup, also between the tries."""
        return self._has_failed and self._not_before is not None

    def step(self) -> bool:
        """Never waits for the backup, so that the worker can stop at any time."""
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
        if self._not_before and now < self._not_before:
            return
        self._not_before = now + RETRY_AFTER  # stays only if something below fails
        with ExitStack() as held:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = held.enter_context((self._folder / ".lock").open("a"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:  # another worker is at it
                self._not_before = None
                return
            if (self._folder / name).exists():
                self._not_before = None
                return
            shutil.rmtree(self._unfinished, ignore_errors=True)
            self._unfinished.mkdir(mode=0o700)
            self._running = self._spawn(self._unfinished / name, lock.fileno()), name
            self._held = held.pop_all()

    def _spawn(self, file: Path, lock: int) -> subprocess.Popen[str]:
        ours = {
            f"{ENV_PREFIX}{name.upper()}": str(getattr(self._settings, name))
            for name in ("data_dir", "database_url", "secret_key")
        }
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "portal", "backup", "--check", str(file)],
            env=os.environ | ours,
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
            self._not_before = None
            for old in sorted(self._folder.glob(_OURS))[: -self._settings.backups_kept]:
                old.unlink()
        log.info("backup.made", file=name)
