"""Debian's PostgreSQL as an outside server."""

import os
import signal
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest

from portal.core.embedded.account import named_account, run_as
from tests.support.waiting import DEADLINE, eventually


@pytest.fixture(scope="session")
def debian_server_url():
    """The oldest one installed, on a socket of its own. The role is no superuser."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.skip("Debian's postgresql is not installed")
    programs = found[0].parent
    with TemporaryDirectory(dir="/tmp") as folder:  # a short path that its user can reach
        os.chown(folder, *named_account())
        options = {
            "cwd": folder,
            "env": {},
            "stdout": subprocess.DEVNULL,
            **run_as(named_account()),
        }
        initdb = [programs / "initdb", "-D", "data", "-U", "admin", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-sync"], check=True, **options)
        postgres = [programs / "postgres", "-D", "data", "-F", "-k", folder, "-h", ""]
        with subprocess.Popen(postgres, stderr=subprocess.DEVNULL, **options) as server:
            try:
                admin = f"postgresql://admin@/postgres?host={folder}"
                eventually(lambda: psycopg.pq.PGconn.ping(admin.encode()) == psycopg.pq.Ping.OK)
                with psycopg.connect(admin) as connection:
                    connection.execute("CREATE ROLE portal LOGIN CREATEDB")
                yield f"postgresql://portal@/postgres?host={folder}"
            finally:
                server.send_signal(signal.SIGINT)
                server.wait(DEADLINE)
