"""A PostgreSQL primary and its standby, on loopback."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from portal.core.embedded.account import named_account, run_as
from portal.core.embedded.conda_prefix import fetched_bin_folder
from tests.support.waiting import free_port


class Pair:
    def __init__(self, folder, options):
        self.folder, self.ports = folder, {"primary": free_port(), "standby": free_port()}
        self._options = options

    def url(self, *servers):
        hosts = ",".join(f"127.0.0.1:{self.ports[name]}" for name in servers)
        return f"postgresql://admin@{hosts}/postgres"

    def start(self):
        self.run("initdb", "-D", "primary", "-U", "admin", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start_server("primary")
        self.start_standby("standby", of="primary")

    def start_standby(self, server, *, of):
        self.run("pg_basebackup", "-d", self.url(of), "-D", server, "-RN", "-c", "fast")
        self.start_server(server)

    def fail_over(self):
        self.stop("primary")
        self.run("pg_ctl", "promote", "-D", "standby")

    def stop(self, server, check=True):
        self.run("pg_ctl", "stop", "-D", server, "-m", "immediate", check=check)

    def run(self, program, *arguments, check=True):
        quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        argv = [fetched_bin_folder() / program, *arguments]
        subprocess.run(
            argv, cwd=self.folder, env={}, check=check, **quietly, **run_as(named_account())
        )

    def start_server(self, server):
        options = f"-F -h 127.0.0.1 -p {self.ports[server]} -k '' {self._options}"
        self.run("pg_ctl", "start", "-D", server, "-l", f"{server}.log", "-o", options)


@contextmanager
def primary_and_standby(options=""):
    with TemporaryDirectory(dir="/tmp") as folder:  # a path that its user can reach
        os.chown(folder, *named_account())
        pair = Pair(Path(folder), options)
        try:
            pair.start()
            yield pair
        finally:
            for server in pair.ports:
                pair.stop(server, check=False)
