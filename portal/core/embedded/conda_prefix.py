"""Keeps one copy of each program from conda-forge, for all of a user's data folders."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import platformdirs

from portal.core.embedded import locks
from portal.core.embedded.account import make_reachable_folder
from portal.core.embedded.errors import EmbeddedError

CHANNEL = "conda-forge"
# A prefix holds its own path, so it cannot be built aside and renamed. This file is written last.
COMPLETE_MARK = ".complete"


class Program(NamedTuple):
    title: str
    major: int
    with_no_network: str  # what to do instead

    @property
    def package(self) -> str:
        return self.title.lower()


POSTGRESQL = Program(
    "PostgreSQL", 18, "set PORTAL_POSTGRES_BIN to the bin folder of a PostgreSQL 18"
)
CADDY = Program("Caddy", 2, "set PORTAL_CADDY_BIN to a Caddy 2")


def cache_folder() -> Path:
    if os.geteuid() == 0:  # the server's account cannot enter root's home
        return Path("/var/cache/agent-portal")
    return platformdirs.user_cache_path("agent-portal")


def fetched_bin_folder(program: Program = POSTGRESQL) -> Path:
    """The folder of its programs, which the first call downloads."""
    prefix = cache_folder() / f"{program.package}-{program.major}"
    try:
        if not _is_complete(prefix):
            _fetch(program, prefix)
    except OSError as error:
        raise _failure(program, str(error)) from error
    return prefix / "bin"


def _is_complete(prefix: Path) -> bool:
    return (prefix / COMPLETE_MARK).exists()


def _fetch(program: Program, prefix: Path) -> None:
    make_reachable_folder(prefix.parent)
    sys.stderr.write(f"Fetching {program.title} {program.major} from {CHANNEL} into {prefix}\n")
    with locks.acquire(prefix.with_suffix(".lock")) as lock:
        if _is_complete(prefix):  # another process fetched it while we waited
            return
        # In a process of its own, so that a server does not keep rattler's memory and threads.
        wanted = [CHANNEL, f"{program.package} {program.major}.*", str(prefix)]
        download = subprocess.run(
            [sys.executable, "-P", "-m", "portal.core.embedded.download", *wanted],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            umask=0o022,  # the server's account must read it
            pass_fds=[lock.fileno()],  # if we are killed, the next start waits for it
            start_new_session=True,  # on Ctrl-C `run` ends it, with no traceback
        )
        if not _is_complete(prefix):
            cause = download.stdout or f"it ended with status {download.returncode}"
            raise _failure(program, cause)
    sys.stderr.write(f"{program.title} is installed\n")


def _failure(program: Program, cause: str) -> EmbeddedError:
    return EmbeddedError(
        f"Cannot fetch {program.title} {program.major} from {CHANNEL}: "
        f"{' '.join(cause.split()).rstrip('.')}. With no network, {program.with_no_network}."
    )
