"""Load from wrk, for the portal and for the peer alike."""

import json
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple
from uuid import uuid4

import httpx
import psutil

from benchmarks.rig import Owner, Site, cpu_seconds, family, require
from tests.support.installations import Running

INVITATIONS = "/api/v1/companies/my/agent-invitations"

_SCRIPT = Path(__file__).with_suffix(".lua")


class Call(NamedTuple):
    """A request. Each "#" in it becomes a number of six digits that is new every time."""

    method: str
    path: str
    headers: Mapping[str, str]
    body: object = None

    def as_line(self) -> str:
        body = "" if self.body is None else json.dumps(self.body)
        headers = (f"{name}: {value}" for name, value in self.headers.items())
        return "\t".join((self.method, self.path, body, *headers)) + "\n"


class Server(NamedTuple):
    url: str
    processes: Sequence[psutil.Process]

    @classmethod
    def of(cls, running: Running) -> "Server":
        return cls(running.url, family(running))


@dataclass(frozen=True)
class Result:
    per_second: float
    p99_ms: float
    cpu_ms: float  # of the web processes, for each item


@dataclass
class Load:
    server: Server
    calls: Sequence[Call]
    count_stored: Callable[[], int] | None = None  # for calls that write
    items_a_call: int = 1
    connections: int = 16
    _sent: int = 0

    def run(self, seconds: int) -> Result:
        """Fails unless every answer was a success, and each write has its rows."""
        stored, cpu = self._stored(), cpu_seconds(self.server.processes)
        with NamedTemporaryFile("w") as file:
            file.writelines(call.as_line() for call in self.calls)
            file.flush()
            wrk = ["wrk", "-t1", f"-c{self.connections}", f"-d{seconds}s", "--timeout", "10s"]
            wrk += ["-s", str(_SCRIPT), self.server.url, "--", str(self._sent), file.name]
            summary = json.loads(subprocess.check_output(wrk).splitlines()[-1])
        cpu, items = (
            cpu_seconds(self.server.processes) - cpu,
            summary["requests"] * self.items_a_call,
        )
        self._sent += summary["requests"] + 2 * self.connections  # some were never answered
        is_stored = not self.count_stored or self._stored() - stored >= items
        require(is_stored and not summary["errors"], f"wrong answers to {self.calls[0].path}")
        return Result(items / summary["seconds"], summary["p99_ms"], 1000 * cpu / items)

    def first_answer(self) -> object:
        method, path, headers, _ = self.calls[0]
        answer = httpx.request(method, self.server.url + path, headers=headers, trust_env=False)
        return answer.raise_for_status().json()

    def _stored(self) -> int:
        return self.count_stored() if self.count_stored else 0


def as_user(site: Site, owner: Owner) -> dict[str, str]:
    return {"Authorization": f"Bearer {site.token(owner)}"}


def inviting(
    site: Site, server: Server, owners: Iterable[Owner], body: object, path: str = INVITATIONS
) -> Load:
    """The owners take turns to post the body."""
    key = {"Idempotency-Key": f"{str(uuid4())[:-6]}#"}
    calls = [Call("POST", path, as_user(site, owner) | key, body) for owner in owners]
    return Load(server, calls, lambda: site.count("identity.company_invitations"))
