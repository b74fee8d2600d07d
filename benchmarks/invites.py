"""Creating invitations, side by side with Better Auth's organization plugin."""

from statistics import median

from benchmarks.load import Contestant, Result, the_peer, the_portal
from benchmarks.rig import Site, largest_megabytes, report
from benchmarks.seeding import seed_companies, seed_events, seed_invitations, settle

ROUNDS = 5
SECONDS = 5
WARM_UP_SECONDS = 15  # V8 needs that long to reach full speed


def measure(site: Site) -> None:
    # As the peer is seeded: 10,000 companies and 100,000 waiting, a tenth of them in one.
    owners = seed_companies(site, 10_000)
    seed_invitations(site, owners[:1000], 100_000, days=1, all_pending=True)
    seed_events(site)
    with site.serve() as server, the_peer(site) as (peer_many, peer_one):
        settle(site)
        many, one = the_portal(site, server, owners), the_portal(site, server, owners[:1])
        for contestant in (many, peer_many):
            contestant.run(WARM_UP_SECONDS)
        warm = largest_megabytes(server)

        ours, theirs = _alternate("Invites, many companies", many, peer_many)
        rate, p99 = ours.per_second / theirs.per_second, ours.p99_ms / theirs.p99_ms
        report("  rate against the peer", f"{rate:.2f}x", "3x or more", met=rate >= 3)
        report("  p99 against the peer", f"{p99:.2f}x", "0.5x or less", met=p99 <= 0.5)

        ours, theirs = _alternate("Invites, one company", one, peer_one)
        rate = ours.per_second / theirs.per_second
        report("  rate against the peer", f"{rate:.2f}x", "2x or more", met=rate >= 2)

        used = largest_megabytes(server)
        memory = f"{warm:.0f} MB warm, {used:.0f} MB after all rounds"
        report("Largest web process", memory, "under 150 MB", met=used < 150)


def _alternate(work: str, ours: Contestant, theirs: Contestant) -> list[Result]:
    rounds = [(ours.run(SECONDS), theirs.run(SECONDS)) for _ in range(ROUNDS)]
    medians = []
    for name, results in zip(("portal", "peer"), zip(*rounds, strict=True), strict=True):
        rates = [result.per_second for result in results]
        middle = Result(
            median(rates), median(r.p99_ms for r in results), median(r.cpu_ms for r in results)
        )
        report(
            f"{work}: {name}",
            f"{middle.per_second:.0f}/s ({min(rates):.0f} to {max(rates):.0f}), "
            f"p99 {middle.p99_ms:.0f} ms, {middle.cpu_ms:.2f} ms of CPU each",
        )
        medians.append(middle)
    return medians
