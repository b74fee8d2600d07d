"""What must hold of a portal behind any proxy."""

import re
import ssl

import httpx
from bs4 import BeautifulSoup

from tests.support.api import INVITATIONS
from tests.support.installations import answer
from tests.support.waiting import DEADLINE

VISITOR = "127.0.0.7"


def visitor_of(url, trusted):
    """A client with an address of its own, which also claims to be someone else."""
    context = ssl.create_default_context(cafile=trusted)
    transport = httpx.HTTPTransport(verify=context, local_address=VISITOR)
    headers = {"X-Forwarded-For": "203.0.113.9", "X-Forwarded-Host": "example.org"}
    return httpx.Client(base_url=url, transport=transport, headers=headers, timeout=DEADLINE)


def owners_headers(site):
    made = answer(site.run("company", "create", "--name", "Дом", "--owner-phone", "+79160000001"))
    token = answer(site.run("token", "--user", made["ownerUserId"], "--company", made["companyId"]))
    return {"Authorization": f"Bearer {token['accessToken']}"}


def preview_of_5_mb(visitor, headers):
    people = "".join(f"+7916{n:07};Анна\n" for n in range(10)).encode()
    file = {"file": ("list.csv", people.ljust(5 * 1024 * 1024, b"\n"))}
    return visitor.post(f"/api/v1{INVITATIONS}/previews", files=file, headers=headers)


def address_seen(site, visitor):
    """The visitor's address, as the console shows it to an operator."""
    user_id = answer(site.run("operator", "add", "--phone", "+79160000002"))["userId"]
    page = visitor.get(answer(site.run("user", "sign-in-link", user_id))["url"])
    form = BeautifulSoup(page.text, "html.parser").select_one("main form")
    fields = {field["name"]: field.get("value") for field in form.select("input")}
    visitor.post(form["action"], data=fields, headers={"Referer": str(page.url)})
    console = visitor.get("/operator/installation")
    return re.search(r"<code>(\d+(?:\.\d+){3})</code>", console.text)[1]
