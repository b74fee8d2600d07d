"""The two databases that a run can be on: the embedded one, or a primary with a standby."""

import shutil
import subprocess
import threading
from contextlib import contextmanager, suppress

import psutil
import psycopg

from portal.core.embedded import EmbeddedPostgres
from tests.faults.patience import patiently
from tests.support.installations import kill
from tests.support.replicated import primary_and_standby

# No commit is acknowledged until the standby has it. Otherwise a failover loses some.
_SYNCHRONOUS = "-c synchronous_standby_names='*' -c wal_keep_size=1GB -c max_connections=200"


class Embedded:
    def __init__(self, installation):
        self.url = EmbeddedPostgres(installation.data_dir).url
        self.database_processes = installation.database_processes

    def crash(self):
        """`portal serve` starts it again."""
        return kill(self.database_processes())


class Replicated:
    def __init__(self, pair):
        self._pair, self._turn = pair, threading.Lock()
        self._primary, self._standby = pair.ports
        self.url = pair.url(*pair.ports)

    def database_processes(self):
        """The primary, and then its children."""
        pid_file = self._pair.folder / self._primary / "postmaster.pid"
        with suppress(FileNotFoundError, IndexError, psutil.NoSuchProcess):
            server = psutil.Process(int(pid_file.read_text().split()[0]))
            return [server, *server.children()]
        return []

    def crash(self):
        """Kills the primary, and starts it again as a service manager would."""
        with self._turn:
            self._kill_the_primary()
            patiently(lambda: self._has_run(self._pair.start_server, self._primary), "a start")
        return True

    @contextmanager
    def promoted(self):
        """The primary dies and the standby takes over. Commits wait until it has one too."""
        with self._turn:
            patiently(self._is_in_step, "the standby to catch up")
            self._kill_the_primary()
            self._pair.run("pg_ctl", "promote", "-D", self._standby)
            self._primary, self._standby = self._standby, self._primary
        try:
            yield
        finally:
            patiently(lambda: self._has_run(self._build_the_standby), "a new standby")

    def _kill_the_primary(self):
        if processes := self.database_processes():
            processes[0].suspend()  # so that it starts no more
            kill(self.database_processes())
        (self._pair.folder / self._primary / "postmaster.pid").unlink(missing_ok=True)

    def _build_the_standby(self):
        shutil.rmtree(self._pair.folder / self._standby, ignore_errors=True)
        self._pair.start_standby(self._standby, of=self._primary)

    def _is_in_step(self):
        query = "SELECT FROM pg_stat_replication WHERE (state, sync_state) = ('streaming', 'sync')"
        with (
            suppress(psycopg.OperationalError),
            psycopg.connect(self._pair.url(self._primary)) as c,
        ):
            return c.execute(query).rowcount
        return False

    @staticmethod
    def _has_run(step, *arguments):
        with suppress(subprocess.CalledProcessError):  # another fault may have cut it short
            step(*arguments)
            return True
        return False


@contextmanager
def replicated():
    with primary_and_standby(_SYNCHRONOUS) as pair:
        yield Replicated(pair)
