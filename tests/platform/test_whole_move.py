"""Plays a platform from start to end, by the commands in the manual, with Keycloak."""

import json
import re
import subprocess
from pathlib import Path

from playwright.sync_api import expect

from tests.support.chromium import in_chromium
from tests.support.installations import PORTAL, Installation
from tests.support.keycloak import PASSWORD, keycloak_user, running_keycloak
from tests.support.waiting import DEADLINE, eventually, free_port

pytest_plugins = ["tests.support.broker"]

MANUAL = (Path(__file__).parents[2] / "docs/operators/platform.md").read_text()
BLOCKS = re.findall(r"^```bash\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)
OLGA, ANNA = (f"10000000-0000-4000-8000-00000000000{n}" for n in (1, 3))
COMPANY, ANNAS_PHONE = "20000000-0000-4000-8000-000000000001", "+79001110003"
SECRET = "a secret + with 100% odd: signs"
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def run(installation, block):
    """Gives the block's JSON lines, and leaves its variables to later blocks and to the server."""
    state = installation.folder / "variables"
    result = subprocess.run(
        ["bash", "-aeuo", "pipefail", "-c", f'{block}env -0 >"$0"', state],
        env=installation.env,
        cwd=installation.folder,
        capture_output=True,
        text=True,
        timeout=3 * DEADLINE,
    )
    assert result.returncode == 0, result.stderr
    installation.env = dict(pair.split("=", 1) for pair in state.read_text().split("\0")[:-1])
    return [json.loads(line) for line in result.stdout.splitlines()]


def set_up_realm(keycloak, url):
    def address(field):
        return re.search(rf"\| {field} address \| `\$PORTAL(.+?)`", MANUAL)[1]

    def mapper(kind, **config):
        config |= {"access.token.claim": "true"}
        return {
            "name": kind,
            "protocol": "openid-connect",
            "protocolMapper": kind,
            "config": config,
        }

    tenant = {"user.attribute": "tenant_id", "claim.name": "tenant_id"}
    portal = {
        "clientId": "agent-portal",
        "secret": SECRET,
        "redirectUris": [url + address("Redirect")],
        "attributes": {
            "pkce.code.challenge.method": "S256",
            "backchannel.logout.url": url + address("Back-channel logout"),
            "backchannel.logout.session.required": "true",
        },
    }
    own_app = {
        "clientId": "platform-app",
        "publicClient": True,
        "directAccessGrantsEnabled": True,
        "protocolMappers": [
            mapper("oidc-audience-mapper", **{"included.custom.audience": "agent-portal"}),
            mapper("oidc-usermodel-attribute-mapper", **tenant),
        ],
    }
    phone = {"phoneNumber": ANNAS_PHONE, "phoneNumberVerified": "true"}
    users = [
        keycloak_user(OLGA, "olga", "Ольга Смирнова", tenant_id=COMPANY),
        keycloak_user(ANNA, "anna", "Анна Иванова", **phone),
    ]
    keycloak.create_realm(clients=[portal, own_app], users=users)


@in_chromium
def test_a_platform_moves_in_hires_and_joins_every_id(tab, tmp_path, broker):
    url = f"http://localhost:{(port := free_port())}"  # another site than Keycloak's 127.0.0.1
    site = Installation(tmp_path, base_url=url, kafka_bootstrap_servers=",".join(broker.servers))
    settings = [block for block in BLOCKS if block.startswith("export ")]
    make_key, load, put, invite, read_feed = (block for block in BLOCKS if block not in settings)

    with running_keycloak(tmp_path / "keycloak.log") as keycloak:
        set_up_realm(keycloak, url)
        site.env |= {"PORTAL": url, "ISSUER": keycloak.issuer, "CLIENT_SECRET": SECRET}
        site.env |= {"PATH": f"{PORTAL.parent}:{site.env['PATH']}", "no_proxy": "*"}
        run(site, make_key + "".join(settings))
        assert run(site, load) == [{"created": 5, "updated": 0, "unchanged": 0}] * 2

        with site.start("serve", "--workers", "1", "--port", str(port), port=port) as server:
            server.wait_for_output("portal.ready")
            (boris,) = run(site, put)
            assert (boris["permissions"].count("deals.review"), boris["phoneNumber"]) == (1, "")

            site.env["TOKEN"] = keycloak.token("olga", "platform-app")
            (invitation,) = run(site, invite)
            (sms,) = eventually(lambda: site.sms(ANNAS_PHONE))

            tab.goto(re.search(r"http\S+", sms)[0])
            tab.get_by_role("link", name="Войти через PIN").click()
            tab.locator("#username").fill("anna")
            tab.locator("#password").fill(PASSWORD)
            tab.locator("#kc-login").click()
            tab.get_by_role("button", name="Принять приглашение").click()
            expect(tab.get_by_role("heading", level=1)).to_have_text("Приглашение принято")

            (feed,) = run(site, read_feed)
            records = eventually(lambda: len(found := broker.records()) >= 5 and found)

            keycloak.log_out(ANNA)
            tab.goto(f"{url}/account")
            expect(tab.get_by_role("link", name="Войти через PIN")).to_be_visible()
            assert site.sms(ANNAS_PHONE) == [sms]

    known = {ANNA, *UUID.findall((tmp_path / "dump.jsonl").read_text())}
    known |= {site.env["PORTAL_AGENT_ROLE_ID"], site.env["PORTAL_OWNER_ROLE_ID"]}
    events = [(item["type"], item["data"]) for item in feed["items"]]
    published = [(record.topic, json.loads(record.value)) for record in records]
    for kind, data in events + published:
        # An invitation and a membership are the portal's own to name.
        own = {data["id"]} if re.search("invitation|membership", kind) else set()
        assert set(UUID.findall(json.dumps(data))) - own - {invitation["invitationId"]} <= known

    def latest(word, among=events):
        return [data for kind, data in among if kind == f"pin.identity.{word}-changed.v1"][-1]

    accepted = latest("company-invitation")
    assert accepted == latest("company-invitation", published)
    assert (accepted["status"], accepted["companyId"]) == ("Accepted", COMPANY)
    assert {OLGA, ANNA} <= set(UUID.findall(json.dumps(events)))
    assert (latest("user")["id"], latest("user")["name"]) == (ANNA, "Анна Иванова")
    assert latest("member")["userId"] == ANNA
    assert latest("member")["roleIds"] == [site.env["PORTAL_AGENT_ROLE_ID"]]
    headers = next(dict(r.headers) for r in records if "invitation" in r.topic)
    assert (headers["send-sms"], headers["locale"]) == (b"true", b"ru")
