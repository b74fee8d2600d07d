"""Runs Caddy in front of the web server, for `portal serve --https`."""

import json
import os
import socket
import ssl
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import structlog

from portal.core.embedded.conda_prefix import CADDY, fetched_bin_folder
from portal.core.urls import host_of, is_public
from portal.server.supervisor import Child
from portal.settings import ENV_PREFIX, Settings, SettingsError

HTTP_PORT, HTTPS_PORT = 80, 443
CERTIFICATE_PATIENCE_SECONDS = 30

log = structlog.get_logger()


class Front(NamedTuple):
    """Where Caddy listens."""

    name: str
    address: str  # empty for every interface
    port: int
    has_http: bool = False  # port 80 too, for redirects and the authority's check

    @classmethod
    def of(cls, settings: Settings, address: str | None) -> "Front":
        if not settings.is_https:
            raise SettingsError(
                "--https needs a PORTAL_BASE_URL such as https://agents.example.com"
            )
        usual = "" if is_public(settings.base_url) else "127.0.0.1"
        port = urlsplit(settings.base_url).port or HTTPS_PORT
        return cls(host_of(settings.base_url), usual if address is None else address, port)


def caddy(settings: Settings, front: Front, web_port: int) -> Child:
    program = settings.caddy_bin or fetched_bin_folder(CADDY) / "caddy"
    if not (program.is_file() and os.access(program, os.X_OK)):
        raise SettingsError(f"{program} is not a program: check PORTAL_CADDY_BIN")
    folder = _folder(settings)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = folder / "caddy.json"
    file.write_text(json.dumps(_configuration(settings, front, web_port), indent=2))
    env = {name: value for name, value in os.environ.items() if not name.startswith(ENV_PREFIX)}
    own = {"XDG_DATA_HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}
    return Child("caddy", [str(program), "run", "--config", str(file)], env | own)


def own_authority(settings: Settings) -> Path:
    """The certificate of Caddy's own authority, which signs for a name that is not public."""
    return _folder(settings) / "pki" / "authorities" / "local" / "root.crt"


class CertificateWatch:
    """Says whether Caddy has its certificate, and once what to look at if that takes long."""

    def __init__(self, front: Front) -> None:
        self._front = front
        self._complain_at: float | None = time.monotonic() + CERTIFICATE_PATIENCE_SECONDS

    def has_one(self) -> bool:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # it is our own child
        name, address, port, has_http = self._front
        with (
            suppress(OSError),
            socket.create_connection((address or "127.0.0.1", port), 0.5) as connection,
            context.wrap_socket(connection, server_hostname=name),
        ):
            return True
        if self._complain_at and time.monotonic() > self._complain_at:
            ports = f"{HTTP_PORT} or {HTTPS_PORT}" if has_http else HTTPS_PORT
            advice = (
                f"{name} must lead to this machine, and the internet must reach its port {ports}. "
                "Caddy's lines above have the authority's words. It keeps trying"
            )
            log.error("https.no_certificate", advice=advice)
            self._complain_at = None
        return False


def _folder(settings: Settings) -> Path:
    return settings.data_dir / "caddy"


def _configuration(settings: Settings, front: Front, web_port: int) -> dict[str, Any]:
    address = f"[{front.address}]" if ":" in front.address else front.address
    proxy = {
        "handler": "reverse_proxy",
        "upstreams": [{"dial": f"127.0.0.1:{web_port}"}],
        "transport": {"protocol": "http", "keep_alive": {"idle_timeout": "5s"}},  # granian's is 10
        "load_balancing": {"try_duration": "5s"},  # while the web server restarts
    }
    server = {
        "listen": [f"{address}:{front.port}"],
        "routes": [{"match": [{"host": [front.name]}], "handle": [proxy]}],
        "protocols": ["h1", "h2"],
        "read_header_timeout": "10s",
        "tls_connection_policies": [{"default_sni": front.name}],
        "automatic_https": {"disable_redirects": not front.has_http},
    }
    policy = {"subjects": [front.name], "issuers": [_issuer(settings, front)]}
    # Only about certificates: its lines about requests quote URLs, with their links and phones.
    logs = {
        "level": "WARN",
        "include": ["tls"],
        "encoder": {"format": "json", "message_key": "event", "time_format": "rfc3339"},
    }
    return {
        "admin": {"disabled": True, "config": {"persist": False}},
        "storage": {"module": "file_system", "root": str(_folder(settings))},
        "logging": {"logs": {"default": logs}},
        "apps": {
            "http": {"https_port": front.port, "grace_period": "5s", "servers": {"portal": server}},
            "tls": {"automation": {"policies": [policy]}},
            "pki": {"certificate_authorities": {"local": {"install_trust": False}}},
        },
    }


def _issuer(settings: Settings, front: Front) -> dict[str, Any]:
    if not (settings.acme_directory or is_public(settings.base_url)):
        return {"module": "internal"}
    challenges = {"http": {"disabled": not front.has_http}, "bind_host": front.address}
    authority = {"ca": settings.acme_directory} if settings.acme_directory else {}
    return {"module": "acme", "challenges": challenges, **authority}
