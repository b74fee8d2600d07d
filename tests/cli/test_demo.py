import re
import select
import socket
from urllib.parse import urlsplit

import httpx
import pytest

from portal.web.demo_inbox import INVITEE_PHONE, OWNER_PHONE
from tests.browser.steps import press, see_heading
from tests.support.chromium import in_chromium
from tests.support.installations import Installation, answer
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def trap():
    """Stands where the settings say that the database and Kafka are."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture(scope="module")
def installation(tmp_path_factory, trap):
    address = f"127.0.0.1:{trap.getsockname()[1]}"
    installation = Installation(
        tmp_path_factory.mktemp("demo"),
        database_url=f"postgresql://{address}/real",
        kafka_bootstrap_servers=address,
        sms_provider="twilio",
        notifications="off",
        base_url="https://agents.example.com",
    )
    installation.env["portal_kafka_bootstrap_servers"] = address
    return installation


@pytest.fixture(scope="module")
def demo(installation):
    with installation.serve("demo") as running:
        yield running


@pytest.fixture(scope="module")
def owner(demo):
    """Signs in with the printed phone and the code in the inbox."""
    phone = {"phoneNumber": re.search(r"Sign in +(.+)", demo.output)[1]}
    demo.call("POST", "/api/v1/auth/codes", json=phone)
    code = eventually(lambda: re.search(r"#(\d{6})\b", demo.get("/demo/inbox").text))[1]
    return demo.call("POST", "/api/v1/auth/tokens", json=phone | {"code": code}).json()


@pytest.fixture
def token(installation, owner, portal):
    own_data = installation.data_dir / "demo"
    (held,) = answer(portal("user", "find", OWNER_PHONE, data_dir=own_data))["memberships"]
    arguments = ["--user", owner["userId"], "--company", held["companyId"]]
    return answer(portal("token", *arguments, data_dir=own_data))["accessToken"]


def test_the_printed_operator_and_invitee_each_have_something_waiting(installation, demo, owner):
    def as_the(part, path):
        phone = re.search(rf"{part} +(.+)", demo.output)[1]
        demo.call("POST", "/api/v1/auth/codes", json={"phoneNumber": phone})
        inbox = Installation(installation.folder)
        inbox.data_dir = installation.data_dir / "demo"
        sent = eventually(
            lambda: re.findall(r"#(\d{6})", str(inbox.sms(re.sub("[ -]", "", phone))))
        )
        proof = {"phoneNumber": phone, "code": sent[-1]}
        token = demo.call("POST", "/api/v1/auth/tokens", json=proof).json()["accessToken"]
        return demo.get(f"/api/v1{path}", token).json()["items"]

    assert len(as_the("Operator", "/platform/companies?verified=false")) == 2
    assert len(as_the("Invitee", "/me/agent-invitations")) == 1


def test_the_sample_agency_has_invitations_in_every_state(demo, token):
    items = demo.get("/api/v1/companies/my/agent-invitations", token).json()["items"]
    states = {"Pending", "Accepted", "Declined", "Revoked", "Expired"}
    assert {item["status"] for item in items} == states


def test_the_sample_agency_has_staff_pauses_and_narrower_roles(demo, token):
    def items(path):
        return demo.get(f"/api/v1/companies/my/{path}", token).json()["items"]

    members = items("members?limit=200")
    assert len(items("staff-records")) == 3
    assert {m["name"] for m in members if m["paused"]} == {"Марат Хасанов", "Татьяна Рябова"}
    assert ["identity.users.read"] in [m["permissions"] for m in members]
    assert [role["name"] for role in items("roles") if role["hiringOnly"]] == ["Рекрутер"]
    assert "Анна Соколова" in [m["name"] for m in items("members?status=Ended")]


def test_it_ignores_database_sms_and_kafka_settings(installation, demo, token, trap):
    created = demo.invite(token, "+79123456789")
    link = demo.get(created.headers["Location"].removeprefix(demo.url), token).json()["link"]

    assert link.startswith(f"{demo.url}/i/")
    eventually(lambda: link in demo.get("/demo/inbox").text)
    assert select.select([trap], [], [], 0)[0] == []
    assert [path.name for path in installation.data_dir.iterdir()] == ["demo"]


def test_it_has_passkeys_as_localhost_and_still_signs_in_by_code_at_its_ip_address(
    installation, demo
):
    inbox, phone = Installation(installation.folder), "+79123450015"
    inbox.data_dir = installation.data_dir / "demo"
    assert f"Open      http://localhost:{demo.port}" in demo.output
    assert "data-passkey" in demo.get("/sign-in").text

    address = f"http://127.0.0.1:{demo.port}"
    with httpx.Client(base_url=address, follow_redirects=True, trust_env=False, timeout=60) as old:
        form = old.get("/sign-in").text
        token = {"csrf_token": re.search(r'name="csrf_token" value="(.+?)"', form)[1]}
        asked = old.post("/start/send-code", data=token | {"phoneNumber": phone})
        code = eventually(lambda: re.search(r"#(\d{6})", str(inbox.sms(phone))))[1]
        old.post(asked.url, data=token | {"code": code})

        assert "data-passkey" not in form
        assert old.get("/account").url == f"{address}/account"


@in_chromium
def test_continue_leads_to_the_sample_app_signed_in_and_after_a_restart_too(tab, tmp_path):
    installation, inbox = Installation(tmp_path), Installation(tmp_path)
    inbox.data_dir /= "demo"

    with installation.serve("demo") as demo:
        (sms,) = inbox.sms(INVITEE_PHONE)
        tab.goto(re.search(r"http://\S+", sms)[0])
        press(tab, "Получить код")
        code = eventually(lambda: re.search(r"#(\d{6})", str(inbox.sms(INVITEE_PHONE))))[1]
        tab.get_by_label("Код из SMS").fill(code)
        press(tab, "Продолжить")
        tab.get_by_label("Ваши имя и фамилия").fill("Анна Петрова")
        press(tab, "Принять приглашение")
        see_heading(tab, "Приглашение принято")
        accepted = urlsplit(tab.url).path

        tab.get_by_role("link", name="Перейти на").click()
        press(tab, "Разрешить и войти")
        see_heading(tab, "Вы вошли: Анна Петрова")

    with installation.serve("demo") as demo:  # the app has another port and another secret
        tab.goto(demo.url + accepted)
        tab.get_by_role("link", name="Перейти на").click()
        see_heading(tab, "Вы вошли: Анна Петрова")
