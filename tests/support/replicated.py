"""A PostgreSQL primary and its standby, on loopback."""

import os
import subprocess
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from portal.core.embedded.account import named_account, run_as
from portal.core.embedded.conda_prefix import fetched_bin_folder
from tests.support.waiting import free_port


class Pair:
    def __init__(self, folder):
        self._folder, self.ports = folder, {"primary": free_port(), "standby": free_port()}

    def url(self, *servers):
        hosts = ",".join(f"127.0.0.1:{self.ports[name]}" for name in servers)
        return f"postgresql://admin@{hosts}/postgres"

    def start(self):
        self.run("initdb", "-D", "primary", "-U", "admin", "-A", "trust", "-E", "UTF8", "--no-sync")
        self._start("primary")
        self.run("pg_basebackup", "-d", self.url("primary"), "-D", "standby", "-RN", "-c", "fast")
        self._start("standby")

    def fail_over(self):
        self.stop("primary")
        self.run("pg_ctl", "promote", "-D", "standby")

    def stop(self, server, check=True):
        self.run("pg_ctl", "stop", "-D", server, "-m", "immediate", check=check)

    def run(self, program, *arguments, check=True):
        quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        argv = [fetched_bin_folder() / program, *arguments]
        subprocess.run(
            argv, cwd=self._folder, env={}, check=check, **quietly, **run_as(named_account())
        )

    def _start(self, server):
        options = f"-F -h 127.0.0.1 -p {self.ports[server]} -k ''"
        self.run("pg_ctl", "start", "-D", server, "-l", f"{server}.log", "-o", options)


@contextmanager
def primary_and_standby():
    with TemporaryDirectory(dir="/tmp") as folder:  # a path that its user can reach
        os.chown(folder, *named_account())
        pair = Pair(folder)
        try:
            pair.start()
            yield pair
        finally:
            for server in pair.ports:
                pair.stop(server, check=False)
