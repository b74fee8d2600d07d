"""`portal serve --https`, with a real Caddy and an ACME server on loopback."""

import re
import shlex
import signal
import socket
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from portal.core.embedded.conda_prefix import CADDY, fetched_bin_folder
from portal.server import https
from portal.settings import Settings
from tests.support.installations import Installation, complaint, kill
from tests.support.over_https import (
    VISITOR,
    address_seen,
    owners_headers,
    preview_of_5_mb,
    visitor_of,
)
from tests.support.pebble import running_pebble
from tests.support.waiting import eventually, free_port

README = (Path(__file__).parents[2] / "README.md").read_text()
GOING_LIVE = re.search(r"## Going live.*?```sh\n(.*?)```", README, re.DOTALL)[1].splitlines()
SERVE, CHECK = (shlex.split(line, comments=True)[1:] for line in GOING_LIVE[-2:])
QUICKLY = ("--workers", "1")


@pytest.fixture(scope="module", autouse=True)
def _fetched_caddy():
    """Beforehand: the tests' own list of trusted authorities would not let it be fetched."""
    fetched_bin_folder(CADDY)


def site_at(folder, port, **settings):
    return Installation(folder, base_url=f"https://localhost:{port}", **settings)


def test_the_readmes_path_gives_a_portal_with_a_certificate(tmp_path):
    assert GOING_LIVE[-3] == "export PORTAL_BASE_URL=https://agents.example.com"
    with running_pebble(tmp_path, port := free_port()) as (directory, trusted):
        site = site_at(tmp_path, port, acme_directory=directory)
        site.env["SSL_CERT_FILE"] = str(trusted)
        with (
            site.serve(*SERVE, *QUICKLY) as server,
            visitor_of(site.env["PORTAL_BASE_URL"], trusted) as visitor,
        ):
            set_up = visitor.get(re.search(r"https://localhost\S+", server.output)[0])
            assert (set_up.status_code, "Secure" in set_up.headers["Set-Cookie"]) == (200, True)
            assert preview_of_5_mb(visitor, owners_headers(site)).status_code == 200

            assert address_seen(site, visitor) == VISITOR

            checked = eventually(
                lambda: (run := site.run(*CHECK)).stderr.endswith(": sms\n") and run
            )
            assert (checked.returncode, "ok     address" in checked.stdout) == (1, True)
            assert "PORTAL_SMS_PROVIDER" in checked.stdout
            assert server.stop(signal.SIGTERM) == 0


def test_localhost_gets_caddys_own_certificate_and_caddy_is_started_again(tmp_path):
    site = site_at(tmp_path, free_port())
    with site.serve(*SERVE, *QUICKLY, "--no-worker") as server:
        trusted = https.own_authority(Settings(data_dir=site.data_dir))
        (caddy,) = [each for each in server.process.children() if each.name() == "caddy"]
        assert "PORTAL_SECRET_KEY" not in caddy.environ()
        assert {each.laddr.ip for each in caddy.net_connections() if not each.raddr} == {
            "127.0.0.1"
        }

        kill([caddy])
        eventually(lambda: "ok     address" in site.run(*CHECK).stdout)

        with visitor_of(site.env["PORTAL_BASE_URL"], trusted) as visitor:
            (web,) = [each for each in server.process.children() if "granian" in each.cmdline()]
            kill([web, *web.children()])
            visitor.get("/i/a-secret-link?q=79160000001")
        assert not re.search("a-secret-link|79160000001", server.output)


def test_a_certificate_that_cannot_be_had_says_why(tmp_path):
    with running_pebble(tmp_path, checks_port=free_port()) as (directory, trusted):
        site = site_at(tmp_path, free_port(), acme_directory=directory)
        site.env["SSL_CERT_FILE"] = str(trusted)
        with site.start(*SERVE, *QUICKLY, "--no-worker", "--port", str(free_port())) as server:
            server.wait_for_output("urn:ietf:params:acme:error")
            assert "portal.ready" not in server.output
            assert "FAILED address" in site.run(*CHECK).stdout


def test_after_a_while_with_no_certificate_it_says_what_to_look_at(monkeypatch):
    monkeypatch.setattr(https, "CERTIFICATE_PATIENCE_SECONDS", -1)
    watch = https.CertificateWatch(https.Front("agents.example.com", "127.0.0.1", free_port()))

    with capture_logs() as lines:
        assert [watch.has_one(), watch.has_one()] == [False, False]
    (line,) = lines
    assert line["advice"].startswith("agents.example.com must lead to this machine")


@pytest.mark.slow
def test_what_cannot_work_is_refused_in_one_line_before_anything_is_made(tmp_path, portal):
    def refusal(*options, **settings):
        return complaint(portal(*SERVE, *options, data_dir=tmp_path / "data", **settings))

    with socket.create_server(("127.0.0.1", 0)) as taken:
        url = f"https://localhost:{taken.getsockname()[1]}"
        assert "Address already in use; stop the program" in refusal(base_url=url)
    assert "needs a PORTAL_BASE_URL such as https" in refusal(base_url="http://localhost")
    assert "another --port" in refusal("--port", "8443", base_url="https://localhost:8443")
    assert not (tmp_path / "data").exists()


def test_a_public_name_is_served_everywhere_in_punycode():
    front = https.Front.of(Settings(base_url="https://агенты.рф"), None)

    assert front == ("xn--80agg6aza8c.xn--p1ai", "", 443, False)
