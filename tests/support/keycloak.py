"""Keycloak, fetched once by Maven into the user's cache, and run on loopback with one realm."""

import hashlib
import os
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from portal.core.embedded import locks
from portal.core.embedded.conda_prefix import COMPLETE_MARK
from tests.support.conda_programs import CACHE
from tests.support.java import fetch_with_maven, java_environment
from tests.support.waiting import DEADLINE, free_port

VERSION = "26.4.0"
SHA256 = "9fe5f9213ecf83f24b53b27409f3e0f20e10edce36aaa0828778a57c80f07a87"
HOME = CACHE / f"keycloak-{VERSION}"
PASSWORD = "a password that only tests use"
_PATIENCE_SECONDS = 600  # its first start builds it


class Keycloak:
    def __init__(self, url, http):
        self.url, self.issuer, self._http = url, f"{url}/realms/platform", http

    def create_realm(self, **parts):
        self._admin("", {"realm": "platform", "enabled": True, **parts})

    def read(self, path):
        return self._admin(f"/platform{path}", method="GET").json()

    def log_out(self, user_id):
        self._admin(f"/platform/users/{user_id}/logout")

    def token(self, username, client_id, realm="platform"):
        form = {"client_id": client_id, "username": username, "password": PASSWORD}
        path = f"/realms/{realm}/protocol/openid-connect/token"
        answer = self._http.post(path, data=form | {"grant_type": "password"})
        assert answer.is_success, answer.text
        return answer.json()["access_token"]

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self._http.get("/realms/master").is_success
        return False

    def _admin(self, path, body=None, method="POST"):
        headers = {"Authorization": f"Bearer {self.token('admin', 'admin-cli', 'master')}"}
        answer = self._http.request(method, f"/admin/realms{path}", json=body, headers=headers)
        assert answer.is_success, answer.text
        return answer


def keycloak_user(id_, username, name, **attributes):
    first, last = name.split()
    return {
        "id": id_,
        "username": username,
        "email": f"{username}@example.test",
        "firstName": first,
        "lastName": last,
        "enabled": True,
        "attributes": {name: [value] for name, value in attributes.items()},
        "credentials": [{"type": "password", "value": PASSWORD}],
    }


@contextmanager
def running_keycloak(log_path):
    """One at a time, because it writes in its own folder. Its database is in memory."""
    HOME.parent.mkdir(parents=True, exist_ok=True)
    url = f"http://127.0.0.1:{(port := free_port())}"
    argv = [HOME / "bin" / "kc.sh", "start-dev", "--db", "dev-mem"]
    argv += ["--http-host", "127.0.0.1", "--http-port", str(port)]
    env = java_environment() | {
        "KC_BOOTSTRAP_ADMIN_USERNAME": "admin",
        "KC_BOOTSTRAP_ADMIN_PASSWORD": PASSWORD,
        "JAVA_OPTS_APPEND": "-XX:TieredStopAtLevel=1",  # starts sooner
    }
    with locks.acquire(HOME.with_name(f"{HOME.name}.lock")), log_path.open("w") as log:
        _fetch()
        with (
            subprocess.Popen(argv, env=env, stdout=log, stderr=log, process_group=0) as process,
            httpx.Client(base_url=url, trust_env=False, timeout=DEADLINE) as http,
        ):
            try:
                keycloak, deadline = Keycloak(url, http), time.monotonic() + _PATIENCE_SECONDS
                while not keycloak.is_ready():
                    is_starting = process.poll() is None and time.monotonic() < deadline
                    assert is_starting, log_path.read_text()
                    time.sleep(0.5)
                yield keycloak
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, 9)


def _fetch():
    if (HOME / COMPLETE_MARK).exists():
        return
    shutil.rmtree(HOME, ignore_errors=True)  # an interrupted attempt
    HOME.mkdir()
    artifact = f"org.keycloak:keycloak-quarkus-dist:{VERSION}:tar.gz"
    fetch_with_maven("Keycloak", HOME, "dependency:copy", f"-Dartifact={artifact}")
    (archive,) = HOME.glob("*.tar.gz")
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == SHA256
    subprocess.run(["tar", "-xzf", archive, "--strip-components=1"], cwd=HOME, check=True)
    archive.unlink()
    (HOME / COMPLETE_MARK).touch()
