"""Invites from wrk, for the portal and for the peer alike."""

import itertools
import json
import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import psutil

from benchmarks.rig import Owner, Site, cpu_seconds, family
from tests.support.installations import Running

CONNECTIONS = 16

_HERE = Path(__file__).parent
_run_numbers = itertools.count(1)


@dataclass(frozen=True)
class Result:
    per_second: float
    p99_ms: float
    cpu_ms: float  # of the web processes, for each request


@dataclass(frozen=True)
class Contestant:
    url: str
    script: Path
    arguments: Sequence[str]
    processes: Sequence[psutil.Process]
    count_stored: Callable[[], int]

    def run(self, seconds: int) -> Result:
        """Fails unless every answer was a success, and each has its row."""
        stored, cpu = self.count_stored(), cpu_seconds(self.processes)
        wrk = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s"]
        arguments = ["-s", self.script, self.url, "--", str(next(_run_numbers)), *self.arguments]
        summary = json.loads(subprocess.check_output([*wrk, *arguments]).splitlines()[-1])
        cpu, answered = cpu_seconds(self.processes) - cpu, summary["requests"]
        if summary["errors"] or self.count_stored() - stored < answered:
            raise RuntimeError(f"wrong answers from {self.url}: {summary}")
        return Result(answered / summary["seconds"], summary["p99_ms"], 1000 * cpu / answered)


def the_portal(site: Site, server: Running, owners: Sequence[Owner]) -> Contestant:
    tokens = site.folder / f"tokens-{uuid4()}"
    tokens.write_text("".join(f"{site.token(owner)}\n" for owner in owners))
    return Contestant(
        server.url,
        _HERE / "invite.lua",
        [str(tokens)],
        family(server),
        lambda: site.count("identity.company_invitations"),
    )


@contextmanager
def the_peer(site: Site) -> Iterator[tuple[Contestant, Contestant]]:
    """Better Auth, in a schema of the same database: into many companies, and into one."""
    folder = _HERE / "peer"
    if not (folder / "node_modules").exists():
        subprocess.run(["npm", "install", "--no-package-lock", "--silent"], cwd=folder, check=True)
    with subprocess.Popen(  # it serves until its input closes
        ["node", "run.mjs", "--hold"],
        cwd=folder,
        env=os.environ | {"DATABASE_URL": site.database_url},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        peer = json.loads(process.stdout.readline())
        many, one = (
            Contestant(
                peer["url"],
                Path(peer["scripts"][name]),
                [],
                [psutil.Process(pid) for pid in peer["pids"]],
                lambda: site.count(f"{peer['schema']}.invitation"),
            )
            for name in ("invite", "invite_10k_pending")
        )
        yield many, one
