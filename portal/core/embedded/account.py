"""Who runs PostgreSQL's programs. They refuse root, so root runs them as `nobody`."""

import os
import pwd
import subprocess
import sys
from pathlib import Path
from typing import Any

from portal.core.embedded.errors import EmbeddedError


def server_account() -> tuple[int, int]:
    """The user and group that the programs run as."""
    if os.geteuid() != 0:
        return os.geteuid(), os.getegid()
    if sys.platform != "linux":
        raise EmbeddedError("PostgreSQL does not run as root: start as an ordinary user.")
    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        raise EmbeddedError(
            "PostgreSQL does not run as root, and there is no user 'nobody': "
            "start as an ordinary user."
        ) from None
    return nobody.pw_uid, nobody.pw_gid


def without_root() -> dict[str, Any]:
    """The options that make `subprocess` use that account."""
    if os.geteuid() != 0:
        return {}
    user, group = server_account()
    return {"user": user, "group": group, "extra_groups": []}


def reported_version(program: Path) -> str:
    """What `--version` prints. Empty if that account cannot run the program."""
    try:
        probe: subprocess.CompletedProcess[str] = subprocess.run(
            [program, "--version"], env={}, capture_output=True, text=True, **without_root()
        )
    except OSError:
        return ""
    return probe.stdout


def make_reachable_folder(folder: Path) -> None:
    """Whatever the umask. A folder that is already there keeps its mode."""
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        return
    folder.chmod(0o755)
