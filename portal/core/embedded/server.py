"""One cluster and its server. The caller sees to it that one process at a time changes them."""

import hashlib
import os
import re
import shutil
import signal
import socket
import stat
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from psycopg import pq

from portal.core.embedded import locks, programs
from portal.core.embedded.account import hand_to_server, named_account, server_account
from portal.core.embedded.bin_folder import choose_bin_folder
from portal.core.embedded.errors import EmbeddedError

_SUPERUSER = "portal"
_PORT = 5432  # only names the socket file
_PATIENCE_SECONDS = 120  # recovery after a crash can be slow
_PING_SECONDS = 2

_INITDB_OPTIONS = (
    f"--username={_SUPERUSER}",
    "--auth-local=trust",  # the socket folder's mode is the guard
    "--auth-host=reject",
    "--encoding=UTF8",
    "--locale=C",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",  # or lower() ignores Cyrillic
    "--no-instructions",
)
_SETTINGS = {
    "listen_addresses": "",
    "port": _PORT,
    "max_connections": 200,
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
    # No phones in the log. Even a terse ERROR can quote a value, so keep only LOG and above.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}
_CAUSE = re.compile(r"(?:FATAL|PANIC|error): +(?!the database system is)(.+)")


class Server:
    def __init__(self, folder: Path, bin_folder: Path | None = None) -> None:
        self._given_bin_folder = bin_folder
        self._name = "agent-portal-" + hashlib.sha256(bytes(folder)).hexdigest()[:16]
        # A socket's path is limited to about 100 bytes, and TMPDIR differs between processes.
        self.socket_dir = Path("/tmp", self._name)
        self._socket = self.socket_dir / f".s.PGSQL.{_PORT}"
        self._cluster = folder / "cluster"
        self._pid_file = self._cluster / "postmaster.pid"
        self._log = folder / "server.log"
        # Every PostgreSQL process inherits this lock. Unlike a pid file, it is never stale.
        self._lock = folder / "server.lock"
        self._child: subprocess.Popen[bytes] | None = None

    def url(self, database: str) -> str:
        return f"postgresql://{_SUPERUSER}@/{database}?host={self.socket_dir}&port={_PORT}"

    def is_running(self) -> bool:
        return self._has_processes() and self._is_listening()

    def is_out_of_reach(self) -> bool:
        """Whether the server lives but its socket is not where we look."""
        return not self._is_listening() and bool(self._postmasters())

    def is_anothers(self) -> bool:
        """Whether it runs under an account that an earlier release chose."""
        return self.is_running() and self._cluster.stat().st_uid != server_account().user

    def start(self) -> None:
        """Return once the server takes connections, adopting one that is already there."""
        self._claim_socket_dir()
        if self.is_running():
            self._require_an_answer()
            if self._becomes_ready(alive=self.is_running):
                return
        bin_folder = choose_bin_folder(self._given_bin_folder, self._cluster)
        self._clear_remains()
        with suppress(FileNotFoundError):
            self._log.replace(self._log.with_suffix(".log.1"))
        with locks.acquire(self._lock) as lock:
            if not self._cluster.exists():
                self._initialise(bin_folder, lock)
            hand_to_server(self._cluster)
            child = self._child = self._spawn_postgres(bin_folder, lock)
        if not self._becomes_ready(alive=lambda: child.poll() is None):
            raise self._failure("did not start")

    def stop(self) -> None:
        if self.is_running():
            with suppress(FileNotFoundError, ProcessLookupError):  # it was already on its way out
                os.kill(int(self._pid_file.read_bytes().split()[0]), signal.SIGINT)
            self._wait("stop", until=lambda: not self._has_processes())
        self._claim_socket_dir()
        self._clear_remains()
        self.socket_dir.rmdir()

    def _initialise(self, bin_folder: Path, lock: BinaryIO) -> None:
        """Build the cluster aside, so that an interruption leaves no half of one in its place."""
        draft = self._cluster.with_suffix(".new")
        if draft.exists():
            shutil.rmtree(draft)
        draft.mkdir(mode=0o700)
        os.chown(draft, *named_account())
        initdb = programs.spawn(
            "initdb",
            *_INITDB_OPTIONS,
            f"--set=shared_buffers={_cache_megabytes()}MB",
            account=named_account(),
            cluster=draft,
            log=self._log,
            lock=lock,
            bin_folder=bin_folder,
        )
        if initdb.wait() != 0:
            raise self._failure("could not be set up")
        draft.rename(self._cluster)
        parent = os.open(self._cluster.parent, os.O_RDONLY)
        try:
            os.fsync(parent)  # were a power cut to undo the rename, we would delete real data
        finally:
            os.close(parent)

    def _spawn_postgres(self, bin_folder: Path, lock: BinaryIO) -> subprocess.Popen[bytes]:
        own = {"cluster_name": self._name, "unix_socket_directories": self.socket_dir}
        options = [f"--{name}={value}" for name, value in (own | _SETTINGS).items()]
        return programs.spawn(
            "postgres",
            *options,
            account=server_account(),
            cluster=self._cluster,
            log=self._log,
            lock=lock,
            bin_folder=bin_folder,
        )

    def _claim_socket_dir(self) -> None:
        """Makes or checks the socket's private folder.

        Whoever can enter it is a superuser, and anyone could have made it first.
        """
        user, group = server_account()
        with suppress(FileExistsError):
            self.socket_dir.mkdir(mode=0o700)
        found = self.socket_dir.lstat()
        is_private = stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o077
        owners = {user, os.geteuid()}
        with suppress(FileNotFoundError):  # an earlier release's server may have left it
            owners.add(self._cluster.stat().st_uid)
        if not is_private or found.st_uid not in owners:
            raise EmbeddedError(
                f"{self.socket_dir} is not a private folder of this user: remove it and try again."
            )
        os.chown(self.socket_dir, user, group, follow_symlinks=False)

    def _clear_remains(self) -> None:
        """Clears what a killed server leaves: lock files, and backends that are still busy."""

        def all_ended() -> bool:
            remaining = self._postmasters() + self._backends()
            for pid in remaining:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not remaining and not self._has_processes()

        self._wait("end its old processes", until=all_ended)
        if self._child:
            self._child.wait()
        # PostgreSQL would believe these if the pid in them were a zombie's, or had been reused.
        for path in (self._pid_file, self._socket, Path(f"{self._socket}.lock")):
            path.unlink(missing_ok=True)

    def _postmasters(self) -> list[int]:
        return _find_processes(rf"[^\0]*/postgres\0.*\0--cluster_name={self._name}\0")

    def _backends(self) -> list[int]:
        return _find_processes(f"postgres: {self._name}: ")

    def _has_processes(self) -> bool:
        return locks.would_wait(self._lock, shared=True)

    def _is_listening(self) -> bool:
        try:
            with suppress(BlockingIOError):  # alive, with a full queue
                self._knock()
        except (FileNotFoundError, ConnectionRefusedError):
            return False
        return True

    def _has_a_full_queue(self) -> bool:
        try:
            self._knock()
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def _knock(self) -> None:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            probe.connect(str(self._socket))

    def _becomes_ready(self, *, alive: Callable[[], bool]) -> bool:
        self._wait("start", until=lambda: not alive() or self._ping() == pq.Ping.OK)
        return alive()

    def _require_an_answer(self) -> None:
        """Refuses a frozen server, which keeps us waiting. A recovering one answers at once."""
        asked_at = time.monotonic()
        if self._ping() == pq.Ping.NO_RESPONSE and (
            time.monotonic() > asked_at + _PING_SECONDS - 1 or self._has_a_full_queue()
        ):
            raise EmbeddedError("The embedded database is running, but does not answer.")

    def _ping(self) -> int:
        return pq.PGconn.ping(f"{self.url('postgres')}&connect_timeout={_PING_SECONDS}".encode())

    def _wait(self, action: str, *, until: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not until():
            if time.monotonic() > deadline:
                raise EmbeddedError(
                    f"The embedded database did not {action} in {_PATIENCE_SECONDS} seconds "
                    f"(see {self._log})."
                )
            time.sleep(0.02)

    def _failure(self, what_happened: str) -> EmbeddedError:
        log = self._log.read_text(errors="replace").strip()
        match = _CAUSE.search(log)
        cause = match[1] if match else log.rpartition("\n")[2]
        return EmbeddedError(f"The embedded database {what_happened}: {cause} (see {self._log}).")


def _find_processes(command_line: str) -> list[int]:
    """Processes whose command line starts with the pattern. Without /proc there are none."""
    pids = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has just ended, or is hidden from us
            if re.match(command_line.encode(), (path / "cmdline").read_bytes()):
                pids.append(int(path.name))
    return pids


def _cache_megabytes() -> int:
    """An eighth of the memory, within bounds. PostgreSQL takes it only as the data grows."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
    return min(max(memory // 8, 128), 512)
