import json
import socket
from urllib.parse import urlsplit
from uuid import UUID, uuid4

import psycopg
import pytest

from tests.support.api import problem
from tests.support.databases import scratch_database
from tests.support.installations import Installation, answer, complaint
from tests.support.integrations import key_api, webhook
from tests.support.waiting import free_port

pytestmark = pytest.mark.slow

PHONE = "+79123456789"
UNKNOWN_ID = "0b1f6c0e-7a43-4d0c-9d55-3f0c2a9e8b11"


@pytest.fixture(autouse=True)
def outside_database(world, monkeypatch):
    for name in ("data_dir", "database_url", "secret_key"):
        monkeypatch.setenv(f"PORTAL_{name.upper()}", str(getattr(world.settings, name)))


@pytest.fixture
def empty_database(server_url):
    with scratch_database(server_url) as url:
        yield url


def assert_silent_success(result):
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_company_create_makes_an_owner_who_can_invite(world, portal):
    arguments = ["--name", "Дом", "--owner-phone", "8 912 345-67-89", "--owner-name", "Ольга"]
    created = answer(portal("company", "create", *arguments))
    assert created.keys() == {"companyId", "ownerUserId"}

    issued = answer(
        portal("token", "--user", created["ownerUserId"], "--company", created["companyId"])
    )

    assert issued.keys() == {"accessToken"}
    api, bearer = world.api(), {"Authorization": f"Bearer {issued['accessToken']}"}
    me = api.call("GET", "/me", headers=bearer).json
    assert (me["phoneNumber"], me["name"]) == (PHONE, "Ольга")
    body = {"phoneNumber": world.phone()}
    invited = api.post("/companies/my/agent-invitations", body, key=uuid4(), headers=bearer)
    assert invited.status_code == 201


def test_company_create_reuses_the_phones_account(world, portal):
    user = world.user(PHONE)
    created = answer(portal("company", "create", "--name", "Дом", "--owner-phone", PHONE))
    assert created["ownerUserId"] == str(user.id)


def test_company_list_gives_a_line_for_each(agency, portal):
    arguments = ["--name", "Стройка", "--owner-phone", PHONE, "--type", "developer"]
    other_id = answer(portal("company", "create", *arguments))["companyId"]

    listed = map(json.loads, portal("company", "list").stdout.splitlines())

    assert sorted(listed, key=lambda company: company["name"]) == [
        {"companyId": str(agency.id), "name": "Дом у реки", "type": "Agency", "status": "Active"},
        {"companyId": other_id, "name": "Стройка", "type": "Developer", "status": "Active"},
    ]


def test_company_suspend_stops_inviting_until_activate(world, agency, portal):
    manager = world.api(agency.owner, agency)

    assert_silent_success(portal("company", "suspend", agency.id))
    assert problem(manager.invite(PHONE)) == (409, "IDENTITY_COMPANY_SUSPENDED")

    assert_silent_success(portal("company", "activate", agency.id))
    assert manager.invite(PHONE).status_code == 201


def test_role_create_makes_an_internal_role_with_its_permissions(world, agency, portal):
    arguments = ["--company", agency.id, "--permission", "identity.users.manage"]
    created = answer(portal("role", "create", "--name", "Наставник", *arguments))

    assert created.keys() == {"roleId"}
    mentor = world.member(agency, created["roleId"])
    assert world.api(mentor, agency).invite(PHONE).status_code == 201


def test_role_create_makes_a_platform_role_that_no_company_can_give(world, agency, portal):
    role_id = answer(portal("role", "create", "--name", "Поддержка", "--platform"))["roleId"]
    refused = world.api(agency.owner, agency).invite(PHONE, targetRoleId=role_id)
    assert problem(refused) == (403, "IDENTITY_ASSIGNMENT_PLATFORM_SCOPE_FORBIDDEN")


def test_role_archive_ends_its_assignments_and_revokes_its_invitations(world, agency, portal):
    manager = world.member(agency, agency.manager_role_id)
    invitation_id = world.invite(agency, targetRoleId=agency.manager_role_id)

    assert_silent_success(portal("role", "archive", agency.manager_role_id))

    assert world.invitation(invitation_id).status == "Revoked"
    assert problem(world.api(manager, agency).invite(PHONE)) == (403, "FORBIDDEN")


def test_user_create_makes_an_investor(world, portal):
    created = answer(portal("user", "create", "--phone", "89123456789", "--name", "Анна"))

    assert created.keys() == {"userId"}
    assert world.rows("SELECT id, phone_number, name, type FROM identity.users") == [
        (UUID(created["userId"]), PHONE, "Анна", "Investor")
    ]


def test_user_set_phone_ends_sessions_and_tokens(world, portal):
    user = world.user(name="Анна")
    browser, api = world.browser(user), world.api(user)

    assert_silent_success(portal("user", "set-phone", user.id, "8 912 345-67-89"))

    assert browser.get("/").heading == "Вход"
    assert problem(api.get("/me")) == (401, "UNAUTHORIZED")
    assert world.api(user).get("/me").json["phoneNumber"] == PHONE


def test_user_set_phone_names_keys_and_webhooks_and_ends_them_by_default(world, agency, portal):
    crm = key_api(world, agency)
    webhook(world, agency, "https://crm.example.test/secret")
    command = ("user", "set-phone", agency.owner.id, PHONE)
    named = {
        "apiKeys": [{"companyId": str(agency.id), "name": "CRM"}],
        "webhooks": [{"companyId": str(agency.id), "name": "crm.example.test"}],
        "invitations": 0,
    }

    told = portal(*command, "--keep-integrations")
    assert json.loads(told.stdout) == named | {"ended": False}
    assert crm.get("/me").status_code == 200

    assert json.loads(portal(*command).stdout) == named | {"ended": True}
    assert crm.get("/me").status_code == 401
    assert_silent_success(portal(*command))


def test_user_sign_in_link_signs_in_once(world, portal):
    user = world.user(name="Анна")

    made = answer(portal("user", "sign-in-link", user.id, base_url="https://agents.example.com"))

    assert made.keys() == {"url"}
    assert made["url"].startswith("https://agents.example.com/")
    path, browser = urlsplit(made["url"]).path, world.browser()
    browser.get(path)
    assert browser.post(path).heading == "Анна"
    assert world.browser().get(path).status_code == 410


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("company create --name Дом --owner-phone 12345", "owner phone: "),
        ("company create --name= --owner-phone 89120000000", "name: "),
        ("company create --name Дом", "--owner-phone"),
        ("company create --name Дом --owner-phone 89120000000 --type Shop", "--type"),
        (f"company suspend {UNKNOWN_ID}", "Company not found"),
        (f"company activate {UNKNOWN_ID}", "Company not found"),
        ("company suspend 42", "not a valid UUID"),
        ("role create --name Роль", "either --company or --platform"),
        (f"role create --name Роль --platform --company {UNKNOWN_ID}", "either --company"),
        (f"role create --name Роль --company {UNKNOWN_ID}", "Company not found"),
        ("role create --name Владелец --company {company}", "already a role with this name"),
        ("role create --name Роль --platform --permission all", "permissions: Use lower-case"),
        (f"role archive {UNKNOWN_ID}", "Role not found"),
        (f"user create --phone {PHONE}", "already has this number"),
        (f"user set-phone {{user}} {PHONE}", "already has this number"),
        ("user set-phone {user} 12345", "phone number: "),
        (f"user set-phone {UNKNOWN_ID} 89120000000", "User not found"),
        (f"user sign-in-link {UNKNOWN_ID}", "User not found"),
        (f"token --user {UNKNOWN_ID}", "User not found"),
        (f"token --user {{user}} --company {UNKNOWN_ID}", "Company not found"),
        ("worker", "PORTAL_BASE_URL is required"),
        ("serve --host 0.0.0.0", "PORTAL_BASE_URL is required"),
        ("frobnicate", "No such command"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(world, portal, monkeypatch, command, reason):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    world.user(PHONE)
    arguments = command.format(user=world.user().id, company=world.company().id).split()
    with world.unchanged():
        assert reason in complaint(portal(*arguments))


@pytest.mark.parametrize(
    ("name", "value"),
    [("secret_key", ""), ("database_url", "sqlite:///portal.db"), ("phone_regions", "Russia")],
)
def test_a_bad_setting_is_named(portal, name, value):
    assert f"PORTAL_{name.upper()}" in complaint(portal("migrate", **{name: value}))


def test_an_outside_database_waits_for_migrate(portal, empty_database, tmp_path):
    def run(*arguments):
        return portal(*arguments, database_url=empty_database)

    assert "run `portal migrate`" in complaint(run("user", "create", "--phone", PHONE))
    for _ in range(2):
        assert_silent_success(run("migrate"))
    assert answer(run("user", "create", "--phone", PHONE)).keys() == {"userId"}
    assert run("database-url").stdout == f"{empty_database}\n"
    assert list(tmp_path.iterdir()) == []


def test_a_migration_that_the_database_refuses_is_one_line(portal, empty_database):
    with psycopg.connect(empty_database) as connection:
        connection.execute("CREATE SCHEMA identity CREATE TABLE users ()")
    assert "already exists" in complaint(portal("migrate", database_url=empty_database))


def test_a_database_out_of_reach_is_one_line_without_its_password(tmp_path):
    url = f"postgresql://portal:hunter2@127.0.0.1:{free_port()}/portal"
    installation = Installation(tmp_path, database_url=url, secret_key="a key that only tests use")
    line = complaint(installation.run("company", "list"))
    assert "out of reach" in line
    assert "hunter2" not in line
