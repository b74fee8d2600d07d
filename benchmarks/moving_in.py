"""`portal import` of a platform's dump: the first time, and again unchanged."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

import psutil

from benchmarks.rig import Site, report, scratch_site
from portal.core.embedded import EmbeddedPostgres
from tests.support.platform import (
    company_line,
    member_line,
    new_id,
    role_line,
    user_line,
    write_dump,
)


def measure(database: EmbeddedPostgres) -> None:
    seconds, megabytes = _measure(database, 20_000, 300, again=True)
    report(
        "Importing 20,000 users in 300 companies",
        f"{seconds:.1f} s, {megabytes:.0f} MB",
        "under 20 s and 200 MB",
        met=seconds < 20 and megabytes < 200,
    )
    more_seconds, more_megabytes = _measure(database, 200_000, 3000)
    report(
        "Importing ten times as many",
        f"{more_seconds:.1f} s, {more_megabytes:.0f} MB",
        "about ten times as long, in at most twice the memory",
        met=more_seconds < 12 * seconds and more_megabytes <= 2 * megabytes,
    )


def _measure(
    database: EmbeddedPostgres, users: int, companies: int, *, again: bool = False
) -> tuple[float, float]:
    """The first import's seconds and megabytes. With `again`, it reports a second one too."""
    with scratch_site(database) as site:
        file = write_dump(site.folder / "dump.jsonl", _lines(users, companies))
        counts, seconds, megabytes = _import(site, file)
        assert counts["created"] == 2 * users + companies, counts
        assert site.count("identity.agent_memberships") == users
        if again:
            counts, seconds_again, _ = _import(site, file)
            assert counts["unchanged"] == 2 * users + companies, counts
            report(f"Importing {users:,} users again, unchanged", f"{seconds_again:.1f} s")
    return seconds, megabytes


def _lines(users: int, companies: int) -> Iterator[dict]:
    """Each company has an owner and a role of its own, and everyone else is a member of one."""
    made = []
    for number in range(users):
        yield (user := user_line(f"+7916{number:07}", name=f"Агент {number}", type="Agent"))
        if number < companies:
            made.append(company_line(user, name=f"Агентство {number}"))
            yield from (made[-1], role_line(made[-1], permissions=["identity.users.manage"]))
        else:
            details = {"membershipId": new_id(), "joinedAt": "2024-03-01T09:00:00Z"}
            yield member_line(made[number % companies], user, **details)


def _import(site: Site, file: Path) -> tuple[dict, float, float]:
    installation, began_at = site.installation(), time.perf_counter()
    command = [installation.program, "import", file]
    peak = 0  # sampled, since the kernel's own figure would start from this process's size
    with TemporaryFile() as printed:
        with psutil.Popen(
            command, env=installation.env, stdout=printed, stderr=subprocess.DEVNULL
        ) as process:
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
        printed.seek(0)
        return json.load(printed), time.perf_counter() - began_at, peak / 2**20
