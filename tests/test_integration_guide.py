"""Runs the code in docs/integration.md as it is written."""

import json
import os
import re
import subprocess
from pathlib import Path

from portal.companies.access import Actor
from portal.integrations.webhooks import deliveries
from portal.integrations.webhooks.signatures import secret_of
from tests.support.integrations import api_key, delivery_rows, webhook
from tests.support.live import live_server
from tests.support.waiting import DEADLINE

GUIDE = (Path(__file__).parents[1] / "docs" / "integration.md").read_text()


def code_in(language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL))


def test_the_curl_commands_invite_revoke_and_read_the_feed(world, agency):
    script = code_in("bash")
    assert script.count("curl -") == GUIDE.count("curl -")

    with live_server(world.app) as url:
        exported = {"PORTAL": url, "KEY": api_key(world, agency).secret, "no_proxy": "127.0.0.1"}
        result = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            env=os.environ | exported,
            capture_output=True,
            text=True,
            timeout=DEADLINE,
        )

    assert (result.returncode, result.stderr) == (0, "")
    roles, found, revoked, *feed = map(json.loads, result.stdout.splitlines())
    (invitation,) = found["items"]
    assert "agent" in [role["code"] for role in roles["items"]]
    assert (invitation["phoneNumber"], invitation["inviteeName"]) == ("+79001234567", "Анна")
    assert revoked == {"invitationId": invitation["invitationId"], "status": "Revoked"}
    assert [item["data"]["status"] for item in feed[-2:]] == ["Pending", "Revoked"]


def test_the_receiver_verifies_calls_and_keeps_the_latest_version(world, agency, monkeypatch):
    world.configure(webhooks_allow_private=True)
    receiver = {"__name__": "receiver"}
    with live_server(lambda *request: receiver["app"](*request)) as url:
        endpoint = webhook(world, agency, f"{url}/hooks")
        with world.app.app_context():
            monkeypatch.setenv("WEBHOOK_SECRET", secret_of(endpoint))
        exec(code_in("python"), receiver)
        invitation_id = world.invite(agency)
        world.owner_api(agency).revoke(invitation_id)
        world.work()
        with world.transaction():
            owner = Actor(agency.owner.id, agency.id)
            deliveries.replay(owner, endpoint.id, delivery_rows(world)[0].id)
        world.work()

    assert [row.status for row in delivery_rows(world)] == ["Delivered"] * 2
    assert receiver["invitations"][str(invitation_id)]["status"] == "Revoked"
    assert receiver["app"].test_client().post("/hooks", json={}).status_code == 401
