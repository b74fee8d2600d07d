"""Checking and confirming a list on the pages, and the weight of the invitee's first page."""

import itertools
import time
from statistics import median

import httpx
from bs4 import BeautifulSoup

from benchmarks.rig import Owner, Site, report, wait_for
from benchmarks.seeding import seed_companies
from portal.invitations.links import short_id
from tests.support.lists import as_xlsx

ROUNDS = 3

_numbers = itertools.count()


def measure(site: Site) -> None:
    (owner,) = seed_companies(site, 1)
    with (
        site.serve(worker=True, notifications="off") as server,
        site.client(server, owner) as client,
    ):
        _import(site, client, owner, 100)  # loads the templates
        small, large = (
            [
                median(times)
                for times in zip(
                    *(_import(site, client, owner, rows) for _ in range(ROUNDS)), strict=True
                )
            ]
            for rows in (1000, 10_000)
        )
        for step, limit, one, ten in zip(("preview", "confirm"), (1, 2), small, large, strict=True):
            report(f"Import of 1,000 rows, {step}", f"{one:.2f} s", f"{limit} s", met=one <= limit)
            figure = f"{ten:.2f} s, {ten / one:.1f}x"
            target, most = ("1 s", 1) if step == "preview" else ("about 10x", 11 * one)
            report(f"Import of 10,000 rows, {step}", figure, target, met=ten <= most)
        _weigh_the_invitees_page(site, server.url)


def _import(site: Site, client: httpx.Client, owner: Owner, rows: int) -> tuple[float, float]:
    """Seconds until the preview has loaded, and from confirming until the last invitation."""
    people = [(f"Анна Иванова {n}", f"8 (916) {next(_numbers):07}") for n in range(rows)]
    workbook = as_xlsx(("Имя", "Телефон"), *people)
    address, before = f"/c/{owner.company_id}/import", site.count("identity.company_invitations")
    fields = _fields(client.get(address))

    started_at = time.perf_counter()
    preview = client.post(address, data=fields, files={"file": ("list.xlsx", workbook)})
    checking = time.perf_counter() - started_at

    fields = _fields(preview) | {"confirm": ""}
    started_at = time.perf_counter()
    client.post(preview.url, data=fields).raise_for_status()
    wait_for(lambda: site.count("identity.company_invitations") == before + rows)
    return checking, time.perf_counter() - started_at


def _fields(response: httpx.Response) -> dict[str, str]:
    page = BeautifulSoup(response.raise_for_status().text, "html.parser")
    inputs = page.select("input[name=csrf_token], input[name=revision], input[name=expiresInDays]")
    fields = {field["name"]: field["value"] for field in inputs}
    if role := page.select_one("[name=targetRoleId] [selected]"):
        fields["targetRoleId"] = role["value"]
    return fields


def _weigh_the_invitees_page(site: Site, url: str) -> None:
    ((invitation_id,),) = site.sql("SELECT id FROM identity.company_invitations LIMIT 1")
    with httpx.Client(
        base_url=url, headers={"Accept-Encoding": "gzip, br"}, trust_env=False
    ) as phone:
        page = phone.get(f"/i/{short_id(invitation_id)}").raise_for_status()
        loaded = BeautifulSoup(page.text, "html.parser").select("link[href], [src]")
        paths = {tag.get("href") or tag["src"] for tag in loaded}
        files = [phone.get(path).raise_for_status() for path in paths]
    size = sum(response.num_bytes_downloaded for response in (page, *files)) / 1000
    are_cached = all("immutable" in file.headers["Cache-Control"] for file in files)
    figure = f"{size:.1f} KB with its {len(files)} files"
    report("The invitee's first page", figure, "under 20 KB, cached", met=size < 20 and are_cached)
