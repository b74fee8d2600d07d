"""Lists, search, the overview and the report at a million invitations, and at a tenth of that."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import timedelta

import httpx

from benchmarks.rig import (
    Owner,
    Site,
    cpu_seconds,
    family,
    largest_megabytes,
    percentile,
    report,
    scratch_site,
)
from benchmarks.seeding import seed_companies, seed_invitations, seed_offices, seed_sms, settle
from portal.core.db.paging import Cursor
from portal.core.embedded import EmbeddedPostgres
from tests.support.installations import Running
from tests.support.system_roles import AGENT_ROLE_ID

SIZES = (100_000, 1_000_000)  # a tenth of each is in one company
SAMPLES = 60
ABANDONED = 12

_LIST = "/api/v1/companies/my/agent-invitations"
_ROW, _ITEM = 'name="selected"', '"invitationId"'

# What to fetch, and what a right answer holds.
_PAGES = {
    "First page, API": (_LIST, _ITEM),
    "Deep page, API": (_LIST + "?cursor={deep}", _ITEM),
    "First page with its counts, HTML": ("/c/{company}/invitations", _ROW),
    "Deep page with its counts, HTML": ("/c/{company}/invitations?cursor={deep}", _ROW),
}
_SEARCHES = {
    "Search by name with counts": ("/c/{company}/invitations?q=Пётр Цой", _ROW),
    "Search by part of a phone with counts": ("/c/{company}/invitations?q=45-60", _ROW),
    "Search that finds nothing, with counts": ("/c/{company}/invitations?q=никто", "Ничего не"),
    "A status tab with counts": ("/c/{company}/invitations?status=Revoked", _ROW),
    "Filtered by office": ("/c/{company}/invitations?officeId={office}", _ROW),
    "Filtered by sender and status": (
        "/c/{company}/invitations?recruiterId={sender}&status=Declined",
        _ROW,
    ),
    "Filtered by office, role and a month": (
        "/c/{company}/invitations?officeId={office}&targetRoleId={role}&from={month_ago}",
        _ROW,
    ),
    "Filtered by progress": ("/c/{company}/invitations?progress=Delivered", _ROW),
}
_TEAM_SEARCHES = {
    "Team search by name": ("/c/{company}/team?q=Пётр Цой", "пётр цой"),
    "Team search by part of a phone": ("/c/{company}/team?q=45-60", "/team/"),
    "Team search that finds nobody": ("/c/{company}/team?q=никто", "Ничего не"),
}
_SUMMARIES = {
    "Overview": ("/c/{company}", "<svg"),
    "Report for 30 days, by office": ("/c/{company}/report", "Офис 9"),
    "Report for 30 days, by recruiter": (
        "/c/{company}/report?by=recruiterId",
        "recruiterId={sender}",
    ),
    "Report for a year, by office": ("/c/{company}/report?from={year_ago}", "Офис 9"),
}


def measure(database: EmbeddedPostgres) -> None:
    with ExitStack() as running:
        sites = [running.enter_context(scratch_site(database)) for _ in SIZES]
        owners = [seed(site, size) for site, size in zip(sites, SIZES, strict=True)]
        servers = [running.enter_context(site.serve()) for site in sites]
        clients = [
            running.enter_context(s.client(v, o))
            for s, v, o in zip(sites, servers, owners, strict=True)
        ]
        small, large = map(_timer, sites, clients, owners)

        for work, page in (_PAGES | _TEAM_SEARCHES).items():
            tenth, whole = _p95s(page, small, large)
            figure = f"p95 {whole:.0f} ms, {whole / tenth:.1f}x a tenth of the data"
            if work in _PAGES:
                report(work, figure, "35 ms and 2x", met=whole <= 35 and whole <= 2 * tenth)
            else:
                report(work, figure, "2x", met=whole <= 2 * tenth)
        for work, page in _SEARCHES.items():
            (whole,) = _p95s(page, large)
            report(work, f"p95 {whole:.0f} ms", "under 50 ms", met=whole < 50)
        for work, page in _SUMMARIES.items():
            (whole,) = _p95s(page, large)
            most = 50 if work == "Overview" else 150
            report(work, f"p95 {whole:.0f} ms", f"{most} ms", met=whole <= most)
        for extension, seconds in (("csv", 3), ("xlsx", 10)):
            _export(clients[-1], servers[-1], owners[-1], extension, seconds)
        _abandon_exports(clients[-1], servers[-1], owners[-1])


def seed(site: Site, size: int) -> Owner:
    owners = seed_companies(site, 1000)
    seed_invitations(site, owners, size, days=365)
    seed_offices(site, owners[0], 10)
    seed_sms(site)
    settle(site)
    return owners[0]


def _timer(site: Site, client: httpx.Client, owner: Owner) -> Callable[[str, str], float]:
    oldest_tenth = """
        SELECT created_at, id FROM identity.company_invitations
        WHERE company_id = %(id)s AND created_at > now() - interval '330 days' ORDER BY 1 LIMIT 1
    """
    deep = Cursor(*site.sql(oldest_tenth, id=owner.company_id)[0]).encode()
    ((office, sender, today),) = site.sql(
        "SELECT office_id, invited_by_user_id, current_date FROM identity.company_invitations"
        " WHERE company_id = %(id)s LIMIT 1",
        id=owner.company_id,
    )
    values = {"company": owner.company_id, "deep": deep, "office": office, "sender": sender}
    values |= {
        "role": AGENT_ROLE_ID,
        "month_ago": today - timedelta(30),
        "year_ago": today - timedelta(365),
    }

    def milliseconds(path: str, holds: str) -> float:
        started_at = time.perf_counter()
        response = client.get(path.format(**values))
        took = time.perf_counter() - started_at
        if holds.format(**values) not in response.raise_for_status().text:
            raise RuntimeError(f"a wrong answer from {path}")
        return 1000 * took

    return milliseconds


def _p95s(page: tuple[str, str], *timers: Callable[[str, str], float]) -> list[float]:
    warm_up = 5
    turns = [[timer(*page) for timer in timers] for _ in range(warm_up + SAMPLES)]
    return [percentile(samples, 95) for samples in zip(*turns[warm_up:], strict=True)]


def _export(
    client: httpx.Client, server: Running, owner: Owner, extension: str, target: int
) -> None:
    before = peak = largest_megabytes(server)
    done, size, started_at = threading.Event(), 0, time.perf_counter()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.25):
            peak = max(peak, largest_megabytes(server))

    threading.Thread(target=watch, daemon=True).start()
    with client.stream("GET", f"/c/{owner.company_id}/invitations.{extension}") as response:
        size = sum(map(len, response.raise_for_status().iter_bytes()))
    done.set()
    seconds = time.perf_counter() - started_at
    figure = f"{size / 1e6:.0f} MB in {seconds:.1f} s; process {before:.0f} to {peak:.0f} MB"
    met = seconds <= target and peak < 1.2 * before
    report(f"Export of 100,000 rows, {extension}", figure, f"{target} s, flat memory", met=met)


def _abandon_exports(client: httpx.Client, server: Running, owner: Owner) -> None:
    def ask_and_leave(_: int) -> None:
        with suppress(httpx.ReadTimeout):
            client.get(f"/c/{owner.company_id}/invitations.xlsx", timeout=0.5)

    processes = family(server)
    before = last = cpu_seconds(processes)
    with ThreadPoolExecutor(ABANDONED) as threads:
        list(threads.map(ask_and_leave, range(ABANDONED)))
    while (now := cpu_seconds(processes)) > last + 0.05:
        last = now
        time.sleep(2)
    report(f"{ABANDONED} abandoned exports", f"{now - before:.1f} s of CPU")
