"""Reading a list in each format, through the previews API: time and memory."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx
import psutil

from benchmarks.rig import Site, family, report, require
from benchmarks.seeding import seed_companies
from tests.support.installations import Running
from tests.support.list_formats import FORMATS

_PREVIEWS = "/api/v1/companies/my/agent-invitations/previews"
_NAMES = ("Иванова Анна", "Орлов Борис", "Ёлкина Вера")
_SAMPLE_SECONDS = 0.05


@dataclass
class _Peak:
    """In megabytes."""

    web: float = 0
    reader: float = 0


def measure(site: Site) -> None:
    (owner,) = seed_companies(site, 1)
    with site.serve() as server, site.client(server, owner) as client:
        for name in FORMATS:
            _preview(client, name, 10)  # loads its reader
            small = _preview(client, name, 1000)
            with _watching_memory(server) as peak:
                large = _preview(client, name, 10_000)
            figure = (
                f"{small:.2f} s; {large:.2f} s; web {peak.web:.0f} MB, reader {peak.reader:.0f} MB"
            )
            report(f"1,000 and 10,000 people, {name}", figure)


def _preview(client: httpx.Client, name: str, count: int) -> float:
    people = [(_NAMES[number % len(_NAMES)], f"+7916{number:07}") for number in range(count)]
    data = FORMATS[name](people)
    started_at = time.perf_counter()
    answer = client.post(_PREVIEWS, files={"file": ("list", data)})
    seconds = time.perf_counter() - started_at
    require(answer.is_success, f"{name}: {answer.text[:200]}")
    phones = [row["phoneNumber"] for row in answer.json()["rows"]]
    require(phones == [phone for _, phone in people], f"{name} was misread")
    return seconds


@contextmanager
def _watching_memory(server: Running) -> Iterator[_Peak]:
    peak, done, webs = _Peak(), threading.Event(), family(server)

    def sample() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            for process in family(server):
                with suppress(psutil.NoSuchProcess):
                    size = process.memory_info().rss / 1e6
                    if process in webs:
                        peak.web = max(peak.web, size)
                    elif "portal.lists.parsing.formats.in_sandbox" in process.cmdline():
                        peak.reader = max(peak.reader, size)

    watcher = threading.Thread(target=sample)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
