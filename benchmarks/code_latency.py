"""How long a sign-in code takes to reach the provider while a long list is being sent.

It runs `portal serve` on a temporary data folder, with a loopback provider that speaks SMSC's
protocol. The time runs from just before the request for a code to that SMS's arrival there.
"""

import json
import os
import queue
import random
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl
from uuid import uuid4

import httpx

TARGET_MS = 1000

_PORTAL = [sys.executable, "-m", "portal"]
_BATCH = 1000
_PATIENCE_SECONDS = 120
_METRICS_TOKEN = "benchmark"


@dataclass(frozen=True)
class CodeLatency:
    codes: int
    queued: int  # invitation SMS that were still waiting after the last code
    provider_ms: int
    median_ms: int
    slowest_ms: int
    invitations_a_second: float  # handed to the provider meanwhile


def measure(queued: int = 5000, codes: int = 50, provider_ms: int = 200) -> CodeLatency:
    # More than asked for, as the queue shrinks while the codes are timed.
    phones = [f"+7916{number:07}" for number in range(queued + 30 * codes)]
    with _provider(provider_ms) as provider, _portal(provider) as client:
        for start in range(0, len(phones), _BATCH):
            client.post(
                "/api/v1/companies/my/agent-invitations/batch",
                json={"items": [{"phoneNumber": p} for p in phones[start : start + _BATCH]]},
                headers={"Idempotency-Key": str(uuid4())},
            ).raise_for_status()
        _wait_until(lambda: _queued(client) + len(provider.invitations) >= len(phones))

        pauses, times = random.Random(0), []
        began_at = time.perf_counter()
        for phone in phones[:codes]:
            time.sleep(pauses.uniform(0.1, 0.4))  # out of step with the worker's polling
            asked_at = time.perf_counter()
            client.post("/api/v1/auth/codes", json={"phoneNumber": phone}).raise_for_status()
            times.append(1000 * (provider.codes.get(timeout=_PATIENCE_SECONDS) - asked_at))
        meanwhile = [at for at in provider.invitations if at > began_at]
        rate = len(meanwhile) / (time.perf_counter() - began_at)
        left = _queued(client)
    if left < queued:
        raise RuntimeError(f"only {left} SMS were still queued: the figures would flatter")
    median, slowest = round(statistics.median(times)), round(max(times))
    return CodeLatency(codes, left, provider_ms, median, slowest, round(rate, 1))


class _Provider(ThreadingHTTPServer):
    """Notes when each SMS arrives."""

    request_queue_size = 128

    def __init__(self, delay_ms: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.delay_ms = delay_ms
        self.codes: queue.Queue[float] = queue.Queue()
        self.invitations: list[float] = []


class _Handler(BaseHTTPRequestHandler):
    server: _Provider

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if text := form.get("mes"):
            note = self.server.invitations.append if "/i/" in text else self.server.codes.put
            note(time.perf_counter())
        time.sleep(self.server.delay_ms / 1000)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"id": form["id"]} if text else {"status": 1}).encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def _provider(delay_ms: int) -> Iterator[_Provider]:
    with _Provider(delay_ms) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def _portal(provider: _Provider) -> Iterator[httpx.Client]:
    """Yields a client that is signed in as the owner of an agency."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory(prefix="portal-benchmark-") as folder:
        Path(folder).chmod(0o711)  # under root, PostgreSQL runs as another user
        env = {k: v for k, v in os.environ.items() if not k.upper().startswith("PORTAL_")} | {
            "PORTAL_DATA_DIR": f"{folder}/data",
            "PORTAL_SMS_PROVIDER": "smsc",
            "PORTAL_SMS_URL": f"http://127.0.0.1:{provider.server_port}",
            "PORTAL_SMS_API_KEY": "benchmark",
            "PORTAL_METRICS_TOKEN": _METRICS_TOKEN,
        }

        def run(*arguments: str) -> dict[str, str]:
            return dict(json.loads(subprocess.check_output([*_PORTAL, *arguments], env=env)))

        made = run("company", "create", "--name", "Дом у реки", "--owner-phone", "+79120000000")
        token = run("token", "--user", made["ownerUserId"], "--company", made["companyId"])
        log = Path(folder, "serve.log")
        with (
            log.open("wb") as output,
            subprocess.Popen(
                [*_PORTAL, "serve", "--port", str(port)], env=env, stdout=output, stderr=output
            ) as server,
            httpx.Client(
                base_url=f"http://127.0.0.1:{port}",
                headers={"Authorization": f"Bearer {token['accessToken']}"},
                timeout=_PATIENCE_SECONDS,
                trust_env=False,
            ) as client,
        ):
            try:
                _wait_until(lambda: server.poll() is not None or client.get("/readyz").is_success)
                if server.poll() is not None:
                    raise RuntimeError(f"the portal did not start: {log.read_text()}")
                yield client
            finally:
                server.terminate()


def _queued(client: httpx.Client) -> int:
    page = client.get("/metrics", headers={"Authorization": f"Bearer {_METRICS_TOKEN}"})
    values = dict(line.rsplit(" ", 1) for line in page.raise_for_status().text.splitlines())
    return int(float(values["notifications_sms_queue_due"]))


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(httpx.ConnectError):
            if condition():
                return
        time.sleep(0.2)
    raise TimeoutError("the portal did not get ready")


if __name__ == "__main__":
    figures = measure()
    print(json.dumps(asdict(figures)))
    sys.exit(figures.slowest_ms > TARGET_MS)
