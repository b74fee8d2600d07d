"""Inviting, accepting and listing, side by side with the peer's own calls."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from benchmarks.better_auth import Peer, running_peer
from benchmarks.load import INVITATIONS, Call, Load, Result, Server, as_user, inviting
from benchmarks.rig import Owner, Site, largest_megabytes, report, require
from benchmarks.seeding import (
    seed_companies,
    seed_events,
    seed_guests,
    seed_holders,
    seed_invitations,
    seed_sms,
    settle,
)

ROUNDS = 5
SECONDS = 4
WARM_UP_SECONDS = 10  # for each side, as V8 needs that long to reach full speed

COMPANIES, WAITING, MEMBERS, GUESTS = 10_000, 100_000, 10_000, 40_000
PAGE = 100  # the peer's list of invitations has no other size
BATCH = 500


class Race(NamedTuple):
    work: str
    ours: Load
    theirs: Load
    times: float  # the target


def measure(site: Site) -> None:
    owners = seed_companies(site, COMPANIES)
    seed_invitations(site, owners[:1000], WAITING, days=1, all_pending=True)
    seed_holders(site, owners[-1], MEMBERS)
    seed_events(site)
    seed_sms(site)
    with site.serve() as running, running_peer(site) as peer:
        peer.seed(companies=COMPANIES, invitations=WAITING, members=MEMBERS, guests=GUESTS)
        races = list(_races(site, Server.of(running), owners, peer))
        settle(site)
        for race in races:
            _alternate(race)
        report("Largest web process, after all rounds", f"{largest_megabytes(running):.0f} MB")


def _races(site: Site, server: Server, owners: Sequence[Owner], peer: Peer) -> Iterator[Race]:
    def listing(path: str, owner: Owner) -> Load:
        return Load(server, [Call("GET", f"{path}?limit={PAGE}", as_user(site, owner))])

    ours = listing(INVITATIONS, owners[0])
    theirs = peer.listing("list-invitations?organizationId=big", "owner")
    require(len(ours.first_answer()["items"]) == len(theirs.first_answer()) == PAGE, "not a page")
    yield Race("A page of invitations", ours, theirs, 2)

    ours = listing("/api/v1/companies/my/members", owners[-1])
    theirs = peer.listing(f"list-members?organizationId=team&limit={PAGE}", "member1")
    sizes = len(ours.first_answer()["items"]), len(theirs.first_answer()["members"])
    require(sizes == (PAGE, PAGE), "not a page")
    yield Race("A page of members", ours, theirs, 2)

    into_many = peer.inviting(*(f"org{n + 1}" for n in range(COMPANIES)))
    ours = inviting(site, server, owners, {"phoneNumber": "+79100#"})
    yield Race("Invites into many companies", ours, into_many, 1.7)
    ours = inviting(site, server, owners[:1], {"phoneNumber": "+79101#"})
    yield Race("Invites into one company", ours, peer.inviting("big"), 1.7)

    accepts = [  # a guest's account has the id of their invitation
        Call("POST", f"/api/v1/me/agent-invitations/{id_}/accept", as_user(site, Owner(id_, None)))
        for id_ in seed_guests(site, owners[1:], GUESTS)
    ]
    ours = Load(server, accepts, lambda: site.count("identity.agent_memberships"))
    yield Race("Accepts", ours, peer.accepting(GUESTS), 2)

    batch = {"items": [{"phoneNumber": f"+79{200 + n}#"} for n in range(BATCH)]}
    ours = inviting(site, server, owners[1000:2000], batch, f"{INVITATIONS}/batch")
    yield Race("Invites by batch", replace(ours, items_a_call=BATCH, connections=4), into_many, 10)


def _alternate(race: Race) -> None:
    for side in (race.theirs, race.ours):
        side.run(WARM_UP_SECONDS)
    rounds = [(race.theirs.run(SECONDS), race.ours.run(SECONDS)) for _ in range(ROUNDS)]
    theirs, ours = zip(*rounds, strict=True)
    times = _report_rate(f"{race.work}: portal", ours) / _report_rate(f"{race.work}: peer", theirs)
    report("  against the peer", f"{times:.2f}x", f"{race.times}x", met=times >= race.times)


def _report_rate(work: str, results: Sequence[Result]) -> float:
    rates = [result.per_second for result in results]
    p99, cpu = median(r.p99_ms for r in results), median(r.cpu_ms for r in results)
    spread = f"{median(rates):.0f}/s ({min(rates):.0f} to {max(rates):.0f})"
    report(work, f"{spread}, p99 {p99:.0f} ms, {cpu:.2f} ms of CPU each")
    return median(rates)
