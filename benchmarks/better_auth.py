"""The peer: Better Auth with its organization plugin, in a schema of the portal's database."""

import base64
import hmac
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psutil

from benchmarks.load import Call, Load, Server
from benchmarks.rig import Site
from tests.support.waiting import free_port

_FOLDER = Path(__file__).with_name("peer")
_SECRET = "a key that only benchmarks use, and long enough for the peer"
_ROUTES = "/api/auth/organization"

# "big" has a tenth of the invitations, and "team" has the members. Each user has a session.
_SEED = """
SET search_path = peer;
INSERT INTO "user" (id, name, email, "emailVerified", "createdAt", "updatedAt")
SELECT id, id, id || '@example.com', true, now(), now() FROM (
    SELECT 'owner' UNION ALL SELECT 'member' || n FROM generate_series(1, {members}) n
    UNION ALL SELECT 'guest' || n FROM generate_series(1, {guests}) n
) ids (id);
INSERT INTO session (id, token, "userId", "expiresAt", "createdAt", "updatedAt")
SELECT id, id, id, now() + interval '7 days', now(), now() FROM "user";
INSERT INTO organization (id, name, slug, "createdAt") SELECT id, id, id, now() FROM (
    SELECT 'org' || n FROM generate_series(1, {companies}) n
    UNION ALL SELECT 'old' || n FROM generate_series(1, 1000) n UNION ALL VALUES ('big'), ('team')
) ids (id);
INSERT INTO member (id, "organizationId", "userId", role, "createdAt")
SELECT id, id, 'owner', 'owner', now() FROM organization WHERE id <> 'team' UNION ALL
SELECT id, 'team', id, 'member', now() FROM "user" WHERE id LIKE 'member%';
INSERT INTO invitation
    (id, "organizationId", email, role, status, "expiresAt", "createdAt", "inviterId")
SELECT 'invitation' || n, CASE WHEN n % 10 = 0 THEN 'big' ELSE 'old' || n / 10 % 1000 + 1 END,
    'guest' || n || '@example.com', 'member', 'pending', now() + interval '2 days', now(), 'owner'
FROM generate_series(1, {invitations}) n
"""


@dataclass(frozen=True)
class Peer:
    site: Site
    server: Server

    def seed(self, **counts: int) -> None:
        self.site.sql(_SEED.format(**counts))

    def inviting(self, *organizations: str) -> Load:
        path, owner = f"{_ROUTES}/invite-member", self._signed_in("owner")
        body = {"email": "new#@example.com", "role": "member"}
        calls = [Call("POST", path, owner, body | {"organizationId": o}) for o in organizations]
        return Load(self.server, calls, lambda: self.site.count("peer.invitation"))

    def accepting(self, guests: int) -> Load:
        path = f"{_ROUTES}/accept-invitation"
        calls = [
            Call("POST", path, self._signed_in(f"guest{n}"), {"invitationId": f"invitation{n}"})
            for n in range(1, guests + 1)
            if n % 10
        ]
        return Load(self.server, calls, lambda: self.site.count("peer.member"))

    def listing(self, route: str, user: str) -> Load:
        return Load(self.server, [Call("GET", f"{_ROUTES}/{route}", self._signed_in(user))])

    def _signed_in(self, user: str) -> dict[str, str]:
        signature = base64.b64encode(hmac.digest(_SECRET.encode(), user.encode(), "sha256"))
        cookie = quote(f"{user}.{signature.decode()}", safe="")
        return {"Cookie": f"better-auth.session_token={cookie}", "Origin": self.server.url}


@contextmanager
def running_peer(site: Site) -> Iterator[Peer]:
    if not (_FOLDER / "node_modules").exists():
        subprocess.run(["npm", "install", "--no-package-lock", "--silent"], cwd=_FOLDER, check=True)
    site.sql("CREATE SCHEMA peer")
    port = free_port()
    settings = {"DATABASE_URL": site.database_url, "PORT": str(port), "PEER_SECRET": _SECRET}
    with subprocess.Popen(  # it serves until its input closes
        ["node", "server.mjs"],
        cwd=_FOLDER,
        env=os.environ | settings | {"NODE_ENV": "production", "BETTER_AUTH_TELEMETRY": "0"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        processes = [psutil.Process(pid) for pid in json.loads(process.stdout.readline())]
        yield Peer(site, Server(f"http://127.0.0.1:{port}", processes))
