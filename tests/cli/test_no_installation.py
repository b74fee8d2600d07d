"""Only a command that sets something up makes an installation."""

import click
import pytest

from portal.cli.main import portal as commands
from portal.core.embedded import EmbeddedPostgres
from portal.core.installation import NoInstallation
from portal.server.wsgi_app import web_app
from tests.support.commands import commands_of
from tests.support.databases import contents, scratch_database
from tests.support.installations import answer, complaint

pytestmark = pytest.mark.slow

PHONE, ID = "+79123456789", "0b1f6c0e-7a43-4d0c-9d55-3f0c2a9e8b11"
SETTING_UP = {
    *("serve", "demo", "migrate", "restore", "import"),
    *("company create", "user create", "operator add", "operator key"),
}
NEEDING_NO_DATABASE = {"kafka create-topics"}
REFUSING = {
    "worker": "",
    "status": "",
    "check": "",
    "database-url": "",
    "backup": "portal.zip",
    "apply-removals": __file__,
    "secret-key change": "--lost",
    "company list": "",
    "company add-owner": f"{ID} --phone {PHONE}",
    "company suspend": ID,
    "company activate": ID,
    "role create": f"--name Наставник --company {ID}",
    "role archive": ID,
    "operator list": "",
    "operator keys": "",
    "operator remove": f"--phone {PHONE}",
    "operator reset-passkeys": f"--phone {PHONE}",
    "operator revoke-key": "--name CRM",
    "user find": PHONE,
    "user erase": PHONE,
    "user set-phone": f"{ID} {PHONE}",
    "user merge": f"{ID} {ID}",
    "user sign-in-link": ID,
    "token": f"--user {ID}",
    "sms test": PHONE,
    "kafka republish": "--from 1",
    "apps rotate-key": "",
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PORTAL_DATA_DIR", str(tmp_path / "mistyped"))
    monkeypatch.setenv("PORTAL_BASE_URL", "http://localhost")


def line_of(command):
    return f"{command} {REFUSING[command]}".split()


def test_every_command_is_of_one_kind():
    assert {
        f"{name} {inner}".strip()
        for name, command in commands_of(commands).items()
        for inner in (command.commands if isinstance(command, click.Group) else [""])
    } == {*SETTING_UP, *NEEDING_NO_DATABASE, *REFUSING}


@pytest.mark.parametrize("command", REFUSING)
def test_a_mistyped_folder_is_refused_and_nothing_is_written(portal, tmp_path, command):
    assert f"{tmp_path / 'mistyped'} holds no installation" in complaint(portal(*line_of(command)))
    assert list(tmp_path.iterdir()) == []


def test_so_is_an_outside_database_that_nothing_has_set_up(portal, server_url, tmp_path):
    with scratch_database(server_url) as url:
        for command in sorted(REFUSING.keys() - {"database-url"}):  # it only repeats the setting
            result = portal(*line_of(command), database_url=url, secret_key="a key for this test")
            assert "holds no installation" in complaint(result), command
        assert contents(url) == {}
    assert list(tmp_path.iterdir()) == []


def test_wsgi_py_makes_none(tmp_path, monkeypatch):
    monkeypatch.setattr("portal.server.wsgi_app.configure_logs", lambda level: None)
    with pytest.raises(NoInstallation):
        web_app()
    assert list(tmp_path.iterdir()) == []


def test_a_restore_that_failed_leaves_none_and_a_set_up_can_follow(portal, tmp_path):
    (tmp_path / "damaged.zip").write_text("not a zip")
    with EmbeddedPostgres(tmp_path / "mistyped"):  # saves starting it for each command
        assert "not a whole backup" in complaint(portal("restore", "damaged.zip"))
        assert "holds no installation" in complaint(portal("user", "erase", PHONE))

        made = answer(portal("operator", "add", "--phone", PHONE))
        assert answer(portal("user", "find", PHONE))["userId"] == made["userId"]
