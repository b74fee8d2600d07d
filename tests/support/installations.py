"""The portal as an operator runs it: real processes on a data folder of their own."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from uuid import uuid4

import httpx
import psutil

from portal.core.embedded import EmbeddedPostgres
from portal.sms.providers.file import written_sms
from tests.support.waiting import DEADLINE, eventually, free_port

PORTAL = Path(sys.executable).with_name("portal")


class Installation:
    def __init__(self, folder, *, program=PORTAL, **settings):
        self.folder = folder
        self.data_dir = folder / "data"
        self.program = program
        # Never a developer's real database or SMS account.
        inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith("PORTAL_")}
        self.env = inherited | {
            f"PORTAL_{name.upper()}": str(value)
            for name, value in {"data_dir": self.data_dir, **settings}.items()
        }

    def run(self, *arguments):
        return subprocess.run(
            [self.program, *arguments],
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=DEADLINE,
        )

    @contextmanager
    def start(self, *arguments, program=None, port=None):
        with NamedTemporaryFile(dir=self.folder, suffix=".log", delete=False) as log:
            process = psutil.Popen(
                [program or self.program, *arguments],
                env=self.env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        running = Running(process, Path(log.name), port)
        try:
            yield running
        finally:
            running.end()

    @contextmanager
    def serve(self, *arguments, seconds=DEADLINE):
        """`serve` or `demo`, once it has announced its address."""
        port = free_port()
        with self.start(*arguments, "--port", str(port), port=port) as running:
            if arguments[0] == "demo":
                running.url = f"http://localhost:{port}"
            running.wait_for_output(
                "portal.ready" if arguments[0] == "serve" else running.url, seconds
            )
            yield running

    def sms(self, phone):
        return [sms["text"] for sms in written_sms(self.data_dir) if sms["to"] == phone]

    def database_is_running(self):
        return EmbeddedPostgres(self.data_dir).is_running()

    def database_processes(self):
        """The embedded server, and then its children. None while it is down."""
        pid_file = self.data_dir / "postgres" / "cluster" / "postmaster.pid"
        with suppress(FileNotFoundError, IndexError, psutil.NoSuchProcess):
            server = psutil.Process(int(pid_file.read_text().split()[0]))
            if Path(server.cwd()) == pid_file.parent.resolve():  # the id may have been reused
                return [server, *server.children()]
        return []


class Running:
    def __init__(self, process, log, port):
        self.process = process
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self._log = log

    @property
    def output(self):
        return self._log.read_text()

    def wait_for_output(self, text, seconds=DEADLINE):
        eventually(lambda: text in self.output or self.process.poll() is not None, seconds)
        assert text in self.output

    def logged(self, event):
        lines = [line for line in self.output.split("\n")[:-1] if line.startswith("{")]
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    def call(self, method, path, token=None, **options):
        """On a new connection, so that any of the web processes may get it."""
        headers = {"Idempotency-Key": str(uuid4())}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        # `verify` only saves loading certificates, which plain HTTP has no use for.
        with httpx.Client(trust_env=False, verify=False, timeout=DEADLINE) as client:
            return client.request(method, self.url + path, headers=headers, **options)

    def get(self, path, token=None):
        return self.call("GET", path, token)

    def invite(self, token, phone):
        path = "/api/v1/companies/my/agent-invitations"
        return self.call("POST", path, token, json={"phoneNumber": phone})

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.get("/readyz").status_code == 200
        return False

    def stop(self, signal_number):
        """Gives the exit status, once the process and all that it started have ended."""
        family = self.process.children(recursive=True)
        self.process.send_signal(signal_number)
        status = self.process.wait(DEADLINE)
        eventually(lambda: not any(map(is_alive, family)))
        return status

    def end(self):
        if self.process.poll() is None:
            family = [self.process, *self.process.children(recursive=True)]
            self.process.terminate()
            try:
                self.process.wait(DEADLINE)
            except psutil.TimeoutExpired:
                for process in filter(is_alive, family):
                    process.kill()
                raise


@contextmanager
def frozen_database(installation):
    def resume(process):
        with suppress(psutil.NoSuchProcess):
            process.resume()

    def freeze(process):
        with suppress(psutil.NoSuchProcess):
            process.suspend()
            thaw.callback(resume, process)

    with ExitStack() as thaw:
        freeze(installation.database_processes()[0])
        for child in installation.database_processes()[1:]:  # now it can start no more
            freeze(child)
        yield


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill(processes):
    """With SIGKILL. Returns once they are dead, and says whether any was still there."""
    killed = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
            killed.append(process)
    eventually(lambda: not any(map(is_alive, killed)))
    return bool(killed)


def answer(result):
    """The one JSON object of a command that succeeded."""
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("\n") == 1
    return json.loads(result.stdout)


def complaint(result):
    """The one line of a command that failed."""
    assert result.returncode != 0
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    return line
