"""Joining a company, and changing a role that thousands hold."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
from bs4 import BeautifulSoup

from benchmarks.rig import Owner, Site, invite, percentile, report, require
from benchmarks.seeding import seed_companies, seed_guests, seed_holders, seed_invitations, settle
from portal.invitations.links import short_id
from portal.team.bulk import MAX_AT_ONCE

SAMPLES = 200

_ROLES = "/api/v1/companies/my/roles"


def roles(site: Site) -> None:
    owner, neighbour = seed_companies(site, 2)
    many, some = seed_holders(site, owner, 30_000), seed_holders(site, owner, 3_000)
    settle(site)
    with (
        site.serve() as server,
        site.client(server, owner) as client,
        site.client(server, neighbour) as other,
    ):
        client.get(_ROLES).raise_for_status()

        def edit(name: str, *permissions: str) -> httpx.Response:
            return client.put(f"{_ROLES}/{many}", json={"name": name, "permissions": permissions})

        seconds, figure = _beside_invites(site, other, lambda: edit("Стажёр"))
        report("Renaming a role with 30,000 holders", figure, "under 1 s", met=seconds < 1)
        seconds, figure = _beside_invites(
            site, other, lambda: edit("Стажёр", "identity.users.manage")
        )
        report("Giving that role a permission", figure, "3 s", met=seconds <= 3)
        seconds, figure = _beside_invites(site, other, lambda: client.delete(f"{_ROLES}/{some}"))
        report("Archiving a role with 3,000 holders", figure, "under 2 s", met=seconds < 2)
    changed = site.count("identity.events WHERE type LIKE '%user-access%'")
    require(changed == 33_000, "events are missing")


def removal(site: Site) -> None:
    """Through the pages, as a manager who ticks 200 people."""
    (owner,) = seed_companies(site, 1)
    role_id = seed_holders(site, owner, 2 * MAX_AT_ONCE)
    settle(site)
    holders = "SELECT user_id::text FROM identity.role_assignments WHERE role_id = %(id)s"
    people = [id_ for (id_,) in site.sql(holders, id=role_id)]
    with site.serve() as server, site.client(server, owner) as client:
        team = f"/c/{owner.company_id}/team"
        remove = partial(client.post, f"{team}/several/remove", follow_redirects=False)
        for ticked in (people[:MAX_AT_ONCE], people[MAX_AT_ONCE:]):  # the first warms it up
            form = _hidden_fields(client.get(team)) | {"selected": ticked}
            began_at = time.perf_counter()
            confirmation = remove(data=form).raise_for_status()
            asked_at = time.perf_counter()
            remove(data=_hidden_fields(confirmation) | {"selected": ticked, "go": "1"})
            asking, acting = asked_at - began_at, time.perf_counter() - asked_at
    require(site.count("identity.agent_memberships WHERE status = 'Ended'") == 400, "some stayed")
    figure, met = f"{asking:.2f} s; {acting:.2f} s", asking < 0.5 and acting < 1
    report("Removing 200: the confirmation; the act", figure, "0.5 s; 1 s", met=met)


def _hidden_fields(page: httpx.Response) -> dict[str, object]:
    fields = BeautifulSoup(page.text, "html.parser").select("main input[type=hidden]")
    return {field["name"]: field.get("value", "") for field in fields}


def joining(site: Site) -> None:
    """One at a time, into a company with 10,000 waiting."""
    owners = seed_companies(site, 1000)
    seed_invitations(site, owners, 100_000, days=1, all_pending=True)
    invitees = seed_guests(site, owners[:1], SAMPLES + 20)
    settle(site)
    pages, accepts = [], []
    with site.serve() as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        for shared_id in invitees:  # of the account and of its invitation
            bearer = {"Authorization": f"Bearer {site.token(Owner(shared_id, None))}"}
            accept = f"/api/v1/me/agent-invitations/{shared_id}/accept"
            pages.append(_seconds(client.get, f"/i/{short_id(shared_id)}"))
            accepts.append(_seconds(client.post, accept, headers=bearer))
    for work, samples in (("The invitee's first page", pages), ("Accept", accepts)):
        middle, slow = (1000 * percentile(samples[-SAMPLES:], which) for which in (50, 95))
        report(work, f"p50 {middle:.0f} ms, p95 {slow:.0f} ms")


def _beside_invites(
    site: Site, other: httpx.Client, send: Callable[[], httpx.Response]
) -> tuple[float, str]:
    waits, done = [], threading.Event()
    before = site.count("identity.company_invitations")

    def keep_inviting() -> None:
        while not (waits and done.wait(0.05)):
            waits.append(_seconds(invite, other, before + len(waits)))

    with ThreadPoolExecutor(1) as thread:
        inviting = thread.submit(keep_inviting)
        try:
            seconds = _seconds(send)
        finally:
            done.set()
        inviting.result()
    slowest = 1000 * max(waits)
    return seconds, f"{seconds:.2f} s; another company's slowest invite {slowest:.0f} ms"


def _seconds(send: Callable[..., httpx.Response], *arguments: object, **options: object) -> float:
    started_at = time.perf_counter()
    send(*arguments, **options).raise_for_status()
    return time.perf_counter() - started_at
