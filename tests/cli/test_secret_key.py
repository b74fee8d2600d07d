"""An installation runs only under its own secret key, and a command moves it to another."""

import stat
import sys

import pytest

from portal.core.embedded import EmbeddedPostgres
from portal.integrations.webhooks.signatures import secret_of
from portal.oidc.signing_keys import rotate_key
from tests.support.api import COMPANY
from tests.support.apps import Client
from tests.support.databases import contents, scratch_database
from tests.support.installations import Installation, answer, complaint
from tests.support.integrations import key_api, webhook
from tests.support.waiting import DEADLINE, eventually, free_port
from tests.upgrades.conftest import database_as_released
from tests.upgrades.database import released_key
from tests.upgrades.files import LATEST

pytestmark = pytest.mark.slow

PHONE = "+79123456789"
OTHER_KEY = "another installation's key"
WRONG = "the secret key is not this installation's"


@pytest.fixture
def usual(world):
    names = ("data_dir", "database_url", "secret_key", "base_url")
    return {name: getattr(world.settings, name) for name in names}


@pytest.fixture
def run(usual, portal):
    """On the world's database, which has remembered its key."""
    assert portal("migrate", **usual).returncode == 0
    return lambda *arguments, **settings: portal(*arguments, **usual | settings)


def test_a_wrong_key_starts_nothing_and_changes_nothing(world, agency, run, tmp_path):
    before = contents(world.settings.database_url)

    for command in (
        ["serve", "--port", free_port()],
        ["worker"],
        ["migrate"],
        ["status"],
        ["backup", tmp_path / "portal.zip"],
        ["apps", "rotate-key"],
        ["token", "--user", agency.owner.id],
        ["user", "create", "--phone", PHONE],
    ):
        assert WRONG in complaint(run(*command, secret_key=OTHER_KEY)), command

    assert contents(world.settings.database_url) == before
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("run")
def test_wsgi_py_does_not_load_under_a_wrong_key(usual, tmp_path, pytestconfig):
    installation = Installation(
        tmp_path, program=sys.executable, **usual | {"secret_key": OTHER_KEY}
    )

    result = installation.run(pytestconfig.rootpath / "wsgi.py")

    assert result.returncode == 1
    assert WRONG in result.stderr


def test_a_change_ends_what_the_old_key_gave_and_keeps_the_rest(world, agency, run):
    crm, browser = Client(world, agency), world.browser(agency.owner)
    tokens, old_api, by_key = crm.sign_in(browser), world.owner_api(agency), key_api(world, agency)
    link = answer(run("user", "sign-in-link", agency.owner.id))["url"]
    world.configure(webhooks_allow_private=True)
    endpoint = webhook(world, agency, f"http://127.0.0.1:{free_port()}/hooks")

    def secrets():
        with world.app.app_context():
            keys = crm.http.get("/oauth/keys").json["keys"]
            return {secret_of(endpoint), *(key["kid"] for key in keys)}

    old_key, old_secrets = world.settings.secret_key, secrets()
    assert "already has this key" in complaint(run("secret-key", "change"))

    assert answer(run("secret-key", "change", secret_key=OTHER_KEY)) == {
        "signingKeysWithdrawn": 1,
        "sessionsEnded": 1,
        "signInLinksEnded": 1,
        "appSignInsEnded": 1,
        "webhookSecretsChanged": 1,
        "crmAddressesLost": 0,
        "idempotencyKeysSpent": world.count("idempotency_records"),
    }

    assert WRONG in complaint(run("status", secret_key=old_key))
    assert answer(run("company", "list", secret_key=OTHER_KEY))["name"] == "Дом у реки"
    world.configure(secret_key=OTHER_KEY)
    assert len(secrets() - old_secrets) == len(secrets()) == 2
    assert crm.is_shut_out(tokens)
    assert old_api.get(f"{COMPANY}/members").status_code == 401
    assert world.browser().get(link.removeprefix(world.settings.base_url)).status_code == 410
    assert by_key.invite(PHONE).status_code == 201


def test_processes_that_still_have_the_old_key_stop_working(usual, run, tmp_path):
    installation = Installation(tmp_path, **usual)
    with (
        installation.serve("serve", "--no-worker", "--workers", "1") as web,
        installation.start("worker") as worker,
    ):
        worker.wait_for_output("No real SMS leaves")
        assert web.is_ready()

        answer(run("secret-key", "change", secret_key=OTHER_KEY))

        assert WRONG in web.get("/readyz").text
        eventually(lambda: web.get("/").status_code == 503)
        statuses = [web.get(path).status_code for path in ("/readyz", "/api/v1/me", "/healthz")]
        assert statuses == [503, 503, 200]
        assert web.logged("secret_key.wrong")
        worker.wait_for_output(WRONG)
        assert worker.process.wait(DEADLINE) == 1


def test_a_generated_key_is_changed_by_the_command_alone(portal, tmp_path):
    def run(*arguments):
        return portal(*arguments, data_dir=tmp_path)

    file = tmp_path / "secret-key"
    with EmbeddedPostgres(tmp_path):  # saves starting it for each command
        user = answer(run("user", "create", "--phone", PHONE))
        first = file.read_text()

        answer(run("secret-key", "change"))
        assert file.read_text() != first
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert answer(run("user", "find", PHONE))["userId"] == user["userId"]

        file.write_text(first)
        assert WRONG in complaint(run("status"))
        assert "add --lost" in complaint(run("secret-key", "change"))

        file.unlink()
        assert "there is no secret key" in complaint(run("migrate"))
        assert "add --lost" in complaint(run("secret-key", "change"))
        assert not file.exists()

        answer(run("secret-key", "change", "--lost"))
        assert answer(run("user", "find", PHONE))["userId"] == user["userId"]


def test_a_database_that_remembers_no_key_is_known_by_its_signing_key(world, portal, usual):
    with world.transaction():
        rotate_key()

    assert WRONG in complaint(portal("migrate", **usual | {"secret_key": OTHER_KEY}))
    assert portal("migrate", **usual).returncode == 0


def test_an_upgrade_remembers_the_key(portal, server_url):
    with database_as_released(server_url) as settings:
        given = settings.model_dump(include={"database_url", "secret_key"})
        assert portal("migrate", **given).returncode == 0
        assert WRONG in complaint(portal("status", **given | {"secret_key": OTHER_KEY}))


def test_a_released_backup_keeps_its_own_key(portal, server_url):
    with scratch_database(server_url) as url:
        restored = portal("restore", LATEST.backup, database_url=url, secret_key=OTHER_KEY)

        assert restored.returncode == 0
        assert "will not start" in restored.stderr
        assert WRONG in complaint(portal("status", database_url=url, secret_key=OTHER_KEY))
        assert answer(portal("status", database_url=url, secret_key=released_key(LATEST)))
