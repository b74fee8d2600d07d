"""Debian's PgBouncer with its defaults, but in transaction mode unless asked otherwise."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest

from portal.core.embedded.account import Account, named_account, run_as
from tests.support.waiting import DEADLINE, eventually

PGBOUNCER = Path("/usr/sbin/pgbouncer")
PORT = 6432  # only names the socket file
CONFIGURATION = """\
[databases]
* = {server}

[pgbouncer]
pool_mode = {mode}
; The default reuses the last connection, which hides a reliance on session state.
server_round_robin = 1
; The socket folder's mode is the guard.
auth_type = any
listen_addr =
listen_port = {port}
unix_socket_dir = {folder}
"""


@contextmanager
def through_pgbouncer(url, *, as_it_comes=False):
    """The URL of the same database, through a bouncer that runs for the length of the block."""
    if not PGBOUNCER.exists():
        pytest.skip("Debian's pgbouncer is not installed")
    with psycopg.connect(url) as connection:
        server = {
            key: getattr(connection.info, key) for key in ("host", "port", "user", "password")
        }
        database = connection.info.dbname
    account = _who_may_reach(server["host"])
    with TemporaryDirectory(dir="/tmp") as folder:  # a short path that its user can reach
        file, log = Path(folder, "pgbouncer.ini"), Path(folder, "pgbouncer.log")
        mode = "session" if as_it_comes else "transaction"
        file.write_text(
            CONFIGURATION.format(server=_quoted(server), port=PORT, folder=folder, mode=mode)
        )
        for path in (folder, file):
            os.chown(path, *account)
        with (
            log.open("wb") as output,
            subprocess.Popen(
                [PGBOUNCER, file], env={}, stderr=output, **run_as(account)
            ) as bouncer,
        ):
            try:
                eventually(lambda: "process up" in log.read_text() or bouncer.poll() is not None)
                assert bouncer.poll() is None, log.read_text()
                yield f"postgresql://{server['user']}@/{database}?host={folder}&port={PORT}"
            finally:
                bouncer.terminate()
                bouncer.wait(DEADLINE)


def _who_may_reach(host):
    """The owner of the server's socket, whose folder admits nobody else."""
    if not host.startswith("/"):
        return named_account()
    socket = next(Path(host).glob(".s.PGSQL.*")).stat()
    return Account(socket.st_uid, socket.st_gid)


def _quoted(parameters):
    escaped = {key: str(value).replace("'", "''") for key, value in parameters.items() if value}
    return " ".join(f"{key}='{value}'" for key, value in escaped.items())
