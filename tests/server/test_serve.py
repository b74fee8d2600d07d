import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from portal.core.db.session import Model
from tests.support.databases import scratch_database
from tests.support.installations import Installation, answer, complaint, is_alive
from tests.support.waiting import DEADLINE, eventually, free_port, is_listening

INVITATIONS = "/api/v1/companies/my/agent-invitations"
METRICS_TOKEN = "for prometheus"


def found_agency(portal, **settings):
    """Gives the owner's token."""
    arguments = ["--name", "Дом у реки", "--owner-phone", "+79000000001"]
    created = answer(portal("company", "create", *arguments, **settings))
    arguments = ["--user", created["ownerUserId"], "--company", created["companyId"]]
    return answer(portal("token", *arguments, **settings))["accessToken"]


class TestWithTheEmbeddedDatabase:
    """These share one `serve`, and the last of them stops it."""

    @pytest.fixture(scope="class")
    @staticmethod
    def installation(tmp_path_factory):
        folder = tmp_path_factory.mktemp("serve")
        return Installation(folder, expiry_interval_seconds=0.2, metrics_token=METRICS_TOKEN)

    @pytest.fixture(scope="class")
    @staticmethod
    def server(installation):
        with installation.serve("serve") as running:
            yield running

    @pytest.fixture
    def token(self, installation, server, portal):
        return found_agency(portal, data_dir=installation.data_dir)

    def test_the_journey_from_invite_through_sms_to_accept(self, installation, server, token):
        phone = "+79123456789"
        invitation_id = server.invite(token, "8 (912) 345-67-89").json()["invitationId"]

        (sms,) = eventually(lambda: installation.sms(phone))
        assert "Вас пригласили в" in sms
        assert "Дом у реки" in server.get(sms.partition(server.url)[2]).text

        server.call("POST", "/api/v1/auth/codes", json={"phoneNumber": phone})
        (code_sms,) = eventually(lambda: installation.sms(phone)[1:])
        proof = {"phoneNumber": phone, "code": code_sms[-6:]}
        invitee = server.call("POST", "/api/v1/auth/tokens", json=proof).json()["accessToken"]
        server.call("POST", f"/api/v1/me/agent-invitations/{invitation_id}/accept", invitee)

        assert server.get(f"{INVITATIONS}/{invitation_id}", token).json()["status"] == "Accepted"
        assert "+7***6789" in server.output
        assert "9123456789" not in server.output

    def test_the_scheduler_expires_an_overdue_invitation(self, installation, server, token, portal):
        invitation_id = server.invite(token, "+79120000001").json()["invitationId"]
        url = portal("database-url", data_dir=installation.data_dir).stdout.strip()

        with psycopg.connect(url, autocommit=True) as database:
            database.execute(
                "UPDATE identity.company_invitations"
                " SET expires_at = created_at + interval '1 ms' WHERE id = %s",
                [invitation_id],
            )
            stored = "SELECT status FROM identity.company_invitations WHERE id = %s"
            eventually(lambda: database.execute(stored, [invitation_id]).fetchone() == ("Expired",))

    def test_a_command_works_beside_it_and_knows_its_address(self, installation, server, portal):
        user_id = answer(installation.run("user", "create", "--phone", "+79120000002"))["userId"]

        url = answer(portal("user", "sign-in-link", user_id, data_dir=installation.data_dir))["url"]

        assert url.startswith(f"{server.url}/")
        assert server.get(url.removeprefix(server.url)).status_code == 200

    def test_it_says_that_no_real_sms_leaves(self, server):
        server.wait_for_output("No real SMS leaves")

    def test_it_has_no_sms_inbox(self, server):
        assert server.get("/demo/inbox").status_code == 404

    @pytest.mark.parametrize("command", ["serve", "demo"])
    def test_a_busy_port_is_refused(self, server, tmp_path, command):
        second = Installation(tmp_path)
        line = complaint(second.run(command, "--port", str(server.port)))
        assert f"cannot listen on 127.0.0.1:{server.port}" in line
        assert not second.data_dir.exists()

    def test_a_killed_worker_is_restarted(self, installation, server, token):
        os.kill(child_pid(server, "worker"), signal.SIGKILL)
        eventually(lambda: server.logged("child.exited"))

        server.invite(token, "+79120000003")

        eventually(lambda: installation.sms("+79120000003"))

    def test_metrics_add_up_across_processes_and_survive_a_killed_web_server(self, server, token):
        def refused():
            text = server.get("/metrics", METRICS_TOKEN).text
            return re.findall(r'_invite_total\{result="ValidationError"\} (\S+)', text)

        for _ in range(3):
            server.invite(token, "12345")
        killed = child_pid(server, "web")
        os.kill(killed, signal.SIGKILL)
        eventually(lambda: child_pid(server, "web") != killed and server.is_ready())
        for _ in range(4):
            server.invite(token, "12345")

        assert [refused() for _ in range(5)] == [["7.0"]] * 5

    def test_a_killed_database_is_restarted(self, installation, server, token):
        family = installation.database_processes()
        family[0].kill()
        eventually(lambda: not any(map(is_alive, family)))

        # Each web process finds out on its next request that its connections are dead.
        eventually(lambda: server.invite(token, "+79120000004").status_code == 201)

        eventually(lambda: installation.sms("+79120000004"))

    def test_sigterm_stops_everything(self, installation, server):
        assert server.stop(signal.SIGTERM) == 0
        assert not is_listening(server.port)
        assert not installation.database_is_running()


def child_pid(server, name):
    return [entry["pid"] for entry in server.logged("child.started") if entry["child"] == name][-1]


@pytest.fixture
def outside(server_url):
    with scratch_database(server_url) as url:
        yield {
            "database_url": url,
            "secret_key": "a key that only tests use",
            "base_url": "https://agents.example.com",
            "trusted_proxies": 1,
        }


def test_serve_without_a_worker_on_an_outside_database_stops_on_sigint(tmp_path, outside, portal):
    installation = Installation(tmp_path, **outside)
    with installation.serve("serve", "--no-worker", "--workers", "1") as server:
        token = found_agency(portal, data_dir=installation.data_dir, **outside)
        assert server.invite(token, "+79123456789").status_code == 201
        assert [entry["child"] for entry in server.logged("child.started")] == ["web"]

        assert server.stop(signal.SIGINT) == 0

    assert not is_listening(server.port)
    assert not installation.data_dir.exists()


def test_wsgi_py_under_gunicorn_with_a_separate_worker(tmp_path, outside, portal, pytestconfig):
    installation, port = Installation(tmp_path, **outside), free_port()
    installation.env["HOME"] = str(tmp_path)  # gunicorn keeps a control socket there
    gunicorn = Path(sys.executable).with_name("gunicorn")
    arguments = ["--bind", f"127.0.0.1:{port}", "--chdir", pytestconfig.rootpath, "wsgi:app"]
    with installation.start(*arguments, program=gunicorn, port=port) as web:
        web.wait_for_output("Listening at")
        assert web.get("/readyz").status_code == 503
        portal("migrate", data_dir=installation.data_dir, **outside)
        assert web.is_ready()
        assert web.get("/demo/inbox").status_code == 404

        token = found_agency(portal, data_dir=installation.data_dir, **outside)
        assert web.invite(token, "+79123456789").status_code == 201
        with installation.start("worker") as worker:
            (sms,) = eventually(lambda: installation.sms("+79123456789"))
            assert "https://agents.example.com/i/" in sms
            # On a busy machine, any of its threads may be the one that gets the signal.
            os.kill(worker.process.threads()[1].id, signal.SIGTERM)
            assert worker.process.wait(DEADLINE) == 0


def test_the_worker_loads_no_pages_and_no_api():
    start = "import sys, portal.cli.main, portal.cli.serve; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", start], text=True).split()
    assert "portal.worker.schedule" in modules
    assert not {"portal.web.site", "portal.api.blueprint", "webauthn"} & {*modules}


def test_a_short_command_loads_no_pages_but_every_table_that_another_names(migrated_app):
    start = """
import sys, portal.cli.main, portal.cli.context
print(*sys.modules, *portal.core.db.session.Model.metadata.tables)
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", start], text=True).split())
    keys = [key for table in Model.metadata.tables.values() for key in table.foreign_keys]
    missing = {key.column.table.fullname for key in keys} - loaded
    assert missing == {"identity.inbound_hooks"}  # which only its own module names
    assert not {"portal.web.site", "portal.api.blueprint", "portal.worker.schedule"} & loaded
