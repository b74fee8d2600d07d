"""A scratch PostgreSQL with fsync on, and real portal processes on it."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID, uuid4

import httpx
import psutil
import psycopg
from flask import Flask

from portal.accounts.sessions import Proof, start_session
from portal.accounts.tokens import issue_token
from portal.accounts.users import User
from portal.app import create_app
from portal.core.db import schema
from portal.core.db.session import db, transaction
from portal.core.embedded import EmbeddedPostgres
from portal.core.telemetry.logs import configure_logs
from portal.settings import Settings
from tests.support.databases import scratch_database
from tests.support.installations import Installation, Running

_SECRET_KEY = "a key that only benchmarks use"
_NO_LIMIT = 10**9


@dataclass(frozen=True)
class Owner:
    user_id: UUID
    company_id: UUID | None


@dataclass(frozen=True)
class Site:
    """One migrated database."""

    folder: Path
    database_url: str
    app: Flask

    def sql(self, statement: str, **values: object) -> list[tuple]:
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else []

    def count(self, rows: str) -> int:
        return self.sql(f"SELECT count(*) FROM {rows}")[0][0]

    def token(self, owner: Owner) -> str:
        with self.app.app_context():
            return issue_token(User(id=owner.user_id, token_epoch=0), owner.company_id)

    def installation(self, **settings: object) -> Installation:
        return Installation(
            self.folder,
            database_url=self.database_url,
            secret_key=_SECRET_KEY,
            invites_per_day=_NO_LIMIT,
            sms_per_day=_NO_LIMIT,
            metrics_token="benchmark",
            **settings,
        )

    @contextmanager
    def serve(self, *, worker: bool = False, **settings: object) -> Iterator[Running]:
        flags = [] if worker else ["--no-worker"]
        with self.installation(**settings).serve("serve", "--workers", "2", *flags) as server:
            yield server

    @contextmanager
    def worker(self, **settings: object) -> Iterator[Running]:
        with self.installation(base_url="http://127.0.0.1", **settings).start("worker") as running:
            yield running

    def client(self, server: Running, owner: Owner) -> httpx.Client:
        """Signed in for both the API and the pages."""
        with self.app.app_context(), transaction():
            session = start_session(owner.user_id, "benchmark", "", Proof.SMS)
        return httpx.Client(
            base_url=server.url,
            headers={"Authorization": f"Bearer {self.token(owner)}"},
            cookies={"portal_session": session},
            follow_redirects=True,
            timeout=120,
            trust_env=False,
        )


@contextmanager
def scratch_server() -> Iterator[EmbeddedPostgres]:
    configure_logs("warning")
    with _folder() as folder, EmbeddedPostgres(folder) as server:
        yield server


@contextmanager
def scratch_site(server: EmbeddedPostgres) -> Iterator[Site]:
    with _folder() as folder, scratch_database(server.url, durable=True) as url:
        app = create_app(Settings(database_url=url, secret_key=_SECRET_KEY, data_dir=folder))
        with app.app_context():
            schema.migrate()
        site = Site(folder, url, app)
        try:
            for setting in ("fsync", "synchronous_commit"):
                require(site.sql(f"SHOW {setting}") == [("on",)], f"{setting} is off")
            yield site
        finally:
            with app.app_context():
                db.engine.dispose()


@contextmanager
def _folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="portal-benchmark-") as name:
        Path(name).chmod(0o711)  # under root, PostgreSQL runs as another user
        yield Path(name)


def family(running: Running) -> list[psutil.Process]:
    return [running.process, *running.process.children(recursive=True)]


def cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def largest_megabytes(running: Running) -> float:
    return max(process.memory_info().rss for process in family(running)) / 1e6


def smsc_at(url: str) -> dict[str, str]:
    return {"sms_provider": "smsc", "sms_url": url, "sms_api_key": "benchmark"}


def invite(client: httpx.Client, number: int) -> httpx.Response:
    body, key = {"phoneNumber": f"+7916{number:07}"}, {"Idempotency-Key": str(uuid4())}
    path = "/api/v1/companies/my/agent-invitations"
    return client.post(path, json=body, headers=key).raise_for_status()


def wait_for(condition: Callable[[], int]) -> int:
    deadline = time.monotonic() + 600
    while not (result := condition()):
        require(time.monotonic() < deadline, "the worker did not finish")
        time.sleep(0.2)
    return result


def require(holds: object, otherwise: str) -> None:
    """A figure counts only if the work was done."""
    if not holds:
        raise RuntimeError(otherwise)


def percentile(samples: Sequence[float], which: int) -> float:
    return statistics.quantiles(samples, n=100, method="inclusive")[which - 1]


def report(work: str, figure: str, target: str = "", *, met: bool | None = None) -> None:
    verdict = "" if met is None else f"  [{'met' if met else 'MISSED'}: {target}]"
    print(f"{work:<48} {figure}{verdict}", flush=True)
