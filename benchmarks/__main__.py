"""Runs the benchmarks that are named, or all of them, each on a database of its own."""

import signal
import sys
from collections.abc import Callable

from benchmarks import (
    background,
    code_latency,
    commands,
    imports,
    lists,
    moving_in,
    reads,
    side_by_side,
    team,
)
from benchmarks.rig import Site, scratch_server, scratch_site
from portal.core.embedded import EmbeddedPostgres

Benchmark = Callable[[EmbeddedPostgres], None]


def _on_a_new_site(measure: Callable[[Site], None]) -> Benchmark:
    def run(database: EmbeddedPostgres) -> None:
        with scratch_site(database) as site:
            measure(site)

    return run


BENCHMARKS: dict[str, Benchmark] = {
    "peer": _on_a_new_site(side_by_side.measure),
    "worker": _on_a_new_site(background.invites_with_the_worker),
    "latency": _on_a_new_site(background.latency),
    "codes": _on_a_new_site(code_latency.measure),
    "idle": _on_a_new_site(background.idle),
    "drain": _on_a_new_site(background.drain),
    "expiry": _on_a_new_site(background.expiry),
    "imports": _on_a_new_site(imports.measure),
    "lists": _on_a_new_site(lists.measure),
    "joining": _on_a_new_site(team.joining),
    "roles": _on_a_new_site(team.roles),
    "removal": _on_a_new_site(team.removal),
    "commands": _on_a_new_site(commands.measure),
    "platform": moving_in.measure,
    "reads": reads.measure,
}

if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if not BENCHMARKS.keys() >= set(names):
        sys.exit(f"Choose from: {', '.join(BENCHMARKS)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the database would stay up
    with scratch_server() as server:
        for name in names:
            BENCHMARKS[name](server)
