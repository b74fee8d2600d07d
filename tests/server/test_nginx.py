"""deploy/nginx.conf, with two nodes behind it."""

import os
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import trustme

from tests.support.databases import scratch_database
from tests.support.installations import Installation
from tests.support.over_https import (
    VISITOR,
    address_seen,
    owners_headers,
    preview_of_5_mb,
    visitor_of,
)
from tests.support.waiting import eventually, free_port, is_listening

NGINX = Path("/usr/sbin/nginx")
SHIPPED = (Path(__file__).parents[2] / "deploy" / "nginx.conf").read_text()
ITSELF = """
daemon off; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
    {shipped}
}}
"""


def start_nginx(running, port, nodes, authority):
    folder = Path(running.enter_context(TemporaryDirectory(dir="/tmp")))
    folder.chmod(0o755)  # under root its workers run as nobody
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(
        folder / "own.pem"
    )
    shipped = SHIPPED
    for example, value in {
        "10.0.0.1:8000": f"127.0.0.1:{nodes[0].port}",
        "10.0.0.2:8000": f"127.0.0.1:{nodes[1].port}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "listen 80;": f"listen 127.0.0.1:{free_port()};",
        "/etc/letsencrypt/live/agents.example.com/fullchain.pem": "own.pem",
        "/etc/letsencrypt/live/agents.example.com/privkey.pem": "own.pem",
        "/var/log/nginx/": "",
        "agents.example.com": "localhost",
    }.items():
        assert example in shipped
        shipped = shipped.replace(example, value)
    (folder / "nginx.conf").write_text(ITSELF.format(shipped=shipped))
    argv = [NGINX, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]
    process = running.enter_context(subprocess.Popen(argv, env={"PATH": os.defpath}))
    running.callback(process.terminate)
    eventually(lambda: is_listening(port) or process.poll() is not None)
    assert process.poll() is None
    return folder


def test_visitors_addresses_a_long_list_and_the_loss_of_a_node(tmp_path, server_url):
    if not NGINX.exists():
        pytest.skip("Debian's nginx is not installed")
    url, authority = f"https://localhost:{(port := free_port())}", trustme.CA()
    authority.cert_pem.write_to_path(trusted := tmp_path / "trusted.pem")
    with ExitStack() as running:
        settings = {"base_url": url, "trusted_proxies": 1, "secret_key": "a key for both nodes"}
        database_url = running.enter_context(scratch_database(server_url))
        site = Installation(tmp_path, database_url=database_url, **settings)
        serve = ("serve", "--workers", "1", "--no-worker")
        nodes = [running.enter_context(site.serve(*serve)) for _ in range(2)]
        logs = start_nginx(running, port, nodes, authority)
        visitor = running.enter_context(visitor_of(url, trusted))

        assert address_seen(site, visitor) == VISITOR
        assert preview_of_5_mb(visitor, owners_headers(site)).status_code == 200
        routes = [
            {line["route"] for line in node.logged("request")} - {"/healthz"} for node in nodes
        ]
        assert all(routes)

        nodes[0].stop(signal.SIGTERM)
        assert {visitor.get("/account?q=79160000001").status_code for _ in range(4)} == {200}
        assert "79160000001" not in "".join(file.read_text() for file in logs.glob("*.log"))
