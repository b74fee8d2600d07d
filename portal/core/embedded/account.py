"""Who runs PostgreSQL's programs. They refuse root, so root gives them an id of their own.

A password would not make a shared account such as `nobody` safe: any process of a user can reach
the files and memory of that user's other processes.
"""

import grp
import os
import pwd
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from portal.core.embedded.errors import EmbeddedError

# Neither useradd nor systemd hands these out, and a container's 65,536 ids include them.
_SPARE_IDS = range(65520, 65530)


class Account(NamedTuple):
    user: int
    group: int


def server_account() -> Account:
    """Who runs the server: this user, or under root an id that is no user's and no group's."""
    if os.geteuid() != 0:
        return Account(os.geteuid(), os.getegid())
    if sys.platform != "linux":
        raise EmbeddedError("PostgreSQL does not run as root: start as an ordinary user.")
    for spare in _SPARE_IDS:
        if not _is_taken(pwd.getpwuid, spare) and not _is_taken(grp.getgrgid, spare):
            return Account(spare, spare)
    raise EmbeddedError(
        f"PostgreSQL does not run as root, and the ids {_SPARE_IDS[0]} to {_SPARE_IDS[-1]} "
        "are all taken: start as an ordinary user."
    )


def named_account() -> Account:
    """Who runs `initdb`, which insists on a user with a name.

    The server's group keeps that user's other processes out: /proc admits only those that match in
    both.
    """
    own = server_account()
    if os.geteuid() != 0:
        return own
    try:
        return Account(pwd.getpwnam("nobody").pw_uid, own.group)
    except KeyError:
        raise EmbeddedError(
            "PostgreSQL does not run as root, and there is no user 'nobody': "
            "start as an ordinary user."
        ) from None


def run_as(account: Account) -> dict[str, Any]:
    """The options that make `subprocess` use that account."""
    return {**account._asdict(), "extra_groups": []} if os.geteuid() == 0 else {}


def hand_to_server(cluster: Path) -> None:
    """Gives the cluster's files to the server's account.

    The top folder goes last, so that an interrupted change is taken up again.
    """
    account, maker = server_account(), cluster.stat().st_uid
    if os.geteuid() != 0 or maker == account.user:
        return
    for _, folders, files, parent in os.fwalk(cluster.resolve()):
        for name in folders + files:
            if os.lstat(name, dir_fd=parent).st_uid == maker:  # not a hard link to another's file
                os.chown(name, *account, dir_fd=parent, follow_symlinks=False)
    os.chown(cluster, *account)


def reported_version(program: Path) -> str:
    """What `--version` prints. Empty if the server's account cannot run the program."""
    try:
        probe: subprocess.CompletedProcess[str] = subprocess.run(
            [program, "--version"],
            env={},
            capture_output=True,
            text=True,
            **run_as(server_account()),
        )
    except OSError:
        return ""
    return probe.stdout


def make_reachable_folder(folder: Path) -> None:
    """Makes a folder that all can enter, whatever the umask. An existing one keeps its mode."""
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        return
    folder.chmod(0o755)


def _is_taken(look_up: Callable[[int], object], id_: int) -> bool:
    try:
        look_up(id_)
    except KeyError:
        return False
    return True
