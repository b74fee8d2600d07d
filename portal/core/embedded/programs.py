"""Runs PostgreSQL's programs."""

import subprocess
import sys
from pathlib import Path
from typing import BinaryIO

from portal.core.embedded.account import Account, run_as


def spawn(
    program: str,
    *arguments: str,
    account: Account,
    cluster: Path,
    log: Path,
    lock: BinaryIO,
    bin_folder: Path,
) -> subprocess.Popen[bytes]:
    """Start a program on `cluster`. It and all its children keep `lock` until they end."""
    executable = bin_folder / program
    # We change folder before giving up root, and this name for it skips the parents:
    # the account needs no way through them, and the path may be of any length.
    cluster_path = "/proc/self/cwd" if sys.platform == "linux" else cluster
    with log.open("ab") as output:
        return subprocess.Popen(
            [executable, "-D", cluster_path, *arguments],
            cwd=cluster,
            env={"LC_ALL": "C", "TZ": "UTC"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[lock.fileno()],
            start_new_session=True,  # Ctrl-C must stop the app first
            **run_as(account),
        )
