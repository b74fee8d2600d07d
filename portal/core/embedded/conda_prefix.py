"""Keeps one copy of conda-forge's PostgreSQL for all of a user's data folders."""

import os
import subprocess
import sys
from pathlib import Path

import platformdirs

from portal.core.embedded import locks
from portal.core.embedded.account import make_reachable_folder
from portal.core.embedded.errors import EmbeddedError

CHANNEL = "conda-forge"
MAJOR = 18
# A prefix holds its own path, so it cannot be built aside and renamed. This file is written last.
COMPLETE_MARK = ".complete"


def cache_folder() -> Path:
    if os.geteuid() == 0:  # the server's account cannot enter root's home
        return Path("/var/cache/agent-portal")
    return platformdirs.user_cache_path("agent-portal")


def fetched_bin_folder() -> Path:
    """The folder of PostgreSQL's programs, which the first call downloads."""
    prefix = cache_folder() / f"postgresql-{MAJOR}"
    try:
        if not _is_complete(prefix):
            _fetch(prefix)
    except OSError as error:
        raise _failure(str(error)) from error
    return prefix / "bin"


def _is_complete(prefix: Path) -> bool:
    return (prefix / COMPLETE_MARK).exists()


def _fetch(prefix: Path) -> None:
    make_reachable_folder(prefix.parent)
    sys.stderr.write(f"Fetching PostgreSQL {MAJOR} from {CHANNEL} into {prefix}\n")
    with locks.acquire(prefix.with_suffix(".lock")) as lock:
        if _is_complete(prefix):  # another process fetched it while we waited
            return
        # In a process of its own, so that a server does not keep rattler's memory and threads.
        download = subprocess.run(
            [sys.executable, "-P", "-m", "portal.core.embedded.download", CHANNEL, prefix],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            umask=0o022,  # the server's account must read it
            pass_fds=[lock.fileno()],  # if we are killed, the next start waits for it
            start_new_session=True,  # on Ctrl-C `run` ends it, with no traceback
        )
        if not _is_complete(prefix):
            raise _failure(download.stdout or f"it ended with status {download.returncode}")


def _failure(cause: str) -> EmbeddedError:
    return EmbeddedError(
        f"Cannot fetch PostgreSQL {MAJOR} from {CHANNEL}: {' '.join(cause.split()).rstrip('.')}. "
        f"With no network, set PORTAL_POSTGRES_BIN to the bin folder of a PostgreSQL {MAJOR}."
    )
