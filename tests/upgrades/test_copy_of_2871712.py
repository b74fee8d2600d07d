"""What schema 0014 holds and 0005 did not is all there, and still works."""

import json
import zipfile

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.joining.scenes import REQUESTS
from tests.support.api import INVITATIONS, PLATFORM, ApiClient
from tests.support.apps import Client
from tests.support.offices import ask_to_join
from tests.support.passkeys import Authenticator
from tests.support.team import MEMBERS
from tests.upgrades.files import Release
from tests.upgrades.reading import api_of, broken_pages


@pytest.fixture(scope="module")
def release():
    return Release("2871712")


class StoredClient(Client):
    def __init__(self, world, stored):
        self.id, self.secret, self.http = stored["id"], stored["secret"], world.app.test_client()


def test_the_backup_has_rows_in_every_table(release):
    rows = json.loads(zipfile.Path(release.backup, "manifest.json").read_text())["rows"]
    assert rows
    assert [table for table, count in rows.items() if not count] == []


def test_a_limited_manager_still_sees_only_her_office(copy, manifest):
    manager = api_of(
        copy, manifest["people"]["limited manager"], manifest["companies"]["agency"]["id"]
    )
    seen = manager.get(INVITATIONS).json["items"]
    assert {invitation["officeId"] for invitation in seen} == {manifest["offices"]["Север"]}


@pytest.mark.usefixtures("receiver")
def test_a_join_link_takes_requests_and_a_waiting_one_can_be_approved(copy, manifest, owner):
    ask_to_join(copy, {"path": manifest["joinLink"]}, "Новенькая", "+79123456789")
    assert "Новенькая" in [request["name"] for request in owner.get(REQUESTS).json["items"]]
    assert owner.post(f"{REQUESTS}/{manifest['joinRequest']}/approve").json["status"] == "Approved"


def test_an_app_refreshes_its_tokens_and_the_signing_key_is_the_same(copy, manifest):
    crm, tokens = StoredClient(copy, manifest["app"]), manifest["app"]["tokens"]
    keys = copy.rows("SELECT * FROM integrations.signing_keys")
    renewed = crm.refresh(tokens).json
    assert crm.userinfo(renewed).json["name"] == "Анна Иванова"
    assert "id_token" in renewed
    assert copy.rows("SELECT * FROM integrations.signing_keys") == keys


def test_a_logout_that_an_app_had_not_taken_is_sent_again(copy, receiver, travel):
    travel(hours=1)
    copy.work()
    (logout,) = [request for request in receiver.requests if request.path == "/out"]
    assert logout.form["logout_token"]


def test_a_passkey_signs_in(copy, manifest):
    stored, device, browser = manifest["passkey"], Authenticator(), copy.browser()
    device.id, device.user_handle = bytes.fromhex(stored["id"]), bytes.fromhex(stored["userHandle"])
    device.key = ec.derive_private_key(int(stored["privateValue"], 16), ec.SECP256R1())
    device.use_on(browser.get("/sign-in"))
    assert list(broken_pages(browser, {"/account": ["Игорь Волков"]})) == []


def test_a_sign_in_link_signs_in(copy, manifest):
    browser = copy.browser()
    browser.get(manifest["signInLink"]).submit("Продолжить")
    assert list(broken_pages(browser, {"/account": ["Жанна Ким"]})) == []


def test_the_operator_keeps_their_session_their_log_and_their_key(copy, manifest):
    browser = copy.browser()
    browser.http.set_cookie("portal_session", manifest["operatorSession"])
    pages = {"/operator": ["Новичок"], "/operator/log": ["Кража"]}
    assert list(broken_pages(browser, pages)) == []
    listed = ApiClient(copy.app, manifest["operatorKey"]).get(PLATFORM).json["items"]
    assert len(listed) == len(manifest["companies"])


def test_a_changed_phone_and_its_next_holder_stay_apart(manifest, owner):
    member = owner.get(f"{MEMBERS}/{manifest['people']['changed phone']}").json
    his, hers = (manifest["answers"][who]["me"] for who in ("changed phone", "has his old number"))
    assert member["phoneNumber"] == his["phoneNumber"] != hers["phoneNumber"]


def test_a_draft_can_be_fixed_and_sent(copy, manifest, browser):
    (unsent,) = copy.rows("SELECT id FROM identity.import_drafts WHERE to_send = 0")
    page = browser.get(f"/c/{manifest['companies']['agency']['id']}/import/{unsent.id}")
    page = page.submit("Проверить исправления", **{"written_phone-3": "+79123456789"})
    assert "Приглашено: 2" in page.submit("Отправить 2 приглашения").text
