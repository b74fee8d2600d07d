"""Runs the code in docs/integrators/guide.md as it is written."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from portal.companies.access import Actor
from portal.companies.api_keys import Scope
from portal.companies.events import MemberChanged
from portal.integrations.webhooks import deliveries
from portal.integrations.webhooks.signatures import secret_of
from tests.support.api import COMPANY
from tests.support.integrations import delivery_rows, webhook
from tests.support.live import live_server
from tests.support.waiting import DEADLINE

pytestmark = pytest.mark.slow

GUIDE = (Path(__file__).parents[1] / "docs/integrators/guide.md").read_text()
CRM, PHONE = "https://crm.example.com", "+79001234567"


def code_in(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)


class Reader:
    """Runs the guide's blocks in order, each with the variables that the earlier ones left."""

    def __init__(self, folder, **exported):
        self.blocks, self._state = code_in("bash"), folder / "variables"
        self.env = os.environ | exported | {"no_proxy": "127.0.0.1"}

    def run(self, blocks=1, *, typed=""):
        script, self.blocks = "".join(self.blocks[:blocks]), self.blocks[blocks:]
        result = subprocess.run(
            ["bash", "-aeuo", "pipefail", "-c", f'{script}env -0 >"$0"', self._state],
            env=self.env,
            input=f"{typed}\n",
            capture_output=True,
            text=True,
            timeout=DEADLINE,
        )
        assert (result.returncode, result.stderr) == (0, "")
        self.env = dict(pair.split("=", 1) for pair in self._state.read_text().split("\0")[:-1])
        return result.stdout.strip()

    def answers(self, blocks=1, **options):
        return [json.loads(line) for line in self.run(blocks, **options).splitlines()]


def set_up_in_the_dashboard(world, agency):
    owner, page = world.browser(agency.owner), f"{agency.url}/integrations"
    key = owner.get(page).click("Новый ключ").submit("Создать ключ", name="CRM", scopes=list(Scope))
    form = owner.get(page).click("Новое приложение")
    app = form.submit("Добавить приложение", name="CRM", redirectUris=f"{CRM}/callback")
    return {
        "KEY": key.html.find(id="secret")["value"],
        "CLIENT_ID": app.html.find(id="client-id")["value"],
        "CLIENT_SECRET": app.html.find(id="secret")["value"],
    }


def test_the_commands_hire_someone_sign_them_in_and_remove_them(world, agency, tmp_path):
    assert "".join(code_in("bash")).count("curl -") == GUIDE.count("curl -")
    with live_server(world.app) as url:
        world.configure(base_url=url)
        reader = Reader(tmp_path, PORTAL=url, CRM=CRM, **set_up_in_the_dashboard(world, agency))

        roles, invitation = reader.answers(3)
        assert "agent" in [role["code"] for role in roles["items"]]

        anna = world.browser()
        page = anna.get(invitation["link"].removeprefix(url)).submit("Получить код на +7***4567")
        page = page.submit("Продолжить", code=world.last_code(PHONE))
        assert "Ждём вас в понедельник" in page.text
        page = page.submit("Принять приглашение", name="Анна Иванова")
        assert page.html.select_one("main a.primary")["href"] == f"{CRM}/welcome"

        hired = reader.answers()[-1]["data"]
        assert (hired["status"], hired["phoneNumber"]) == ("Active", PHONE)
        assert (hired["externalId"], hired["metadata"]) == ("lead-1042", {"desk": "rentals"})

        back = anna.get(reader.run().removeprefix(url)).submit("Разрешить и войти")
        (who,) = reader.answers(2, typed=back.url)
        assert (who["sub"], who["name"]) == (hired["userId"], "Анна Иванова")

        removed, refresh = reader.answers(2)
        assert (removed["data"]["userId"], removed["data"]["status"]) == (who["sub"], "Ended")
        assert refresh["error"] == "invalid_grant"
        assert reader.blocks == []


def test_the_receiver_verifies_calls_and_keeps_the_latest_version(world, agency, monkeypatch):
    world.configure(webhooks_allow_private=True)
    receiver = {"__name__": "receiver"}
    with live_server(lambda *request: receiver["app"](*request)) as url:
        endpoint = webhook(world, agency, f"{url}/hooks", event_types=[MemberChanged.event_type])
        with world.app.app_context():
            monkeypatch.setenv("WEBHOOK_SECRET", secret_of(endpoint))
        exec("".join(code_in("python")), receiver)
        member = world.member(agency)
        world.owner_api(agency).call("DELETE", f"{COMPANY}/members/{member.id}")
        world.work()
        with world.transaction():
            owner = Actor(agency.owner.id, agency.id)
            deliveries.replay(owner, endpoint.id, delivery_rows(world)[0].id)
        world.work()

    assert [row.status for row in delivery_rows(world)] == ["Delivered"] * 2
    assert receiver["members"][str(member.id)]["status"] == "Ended"
    assert receiver["app"].test_client().post("/hooks", json={}).status_code == 401
