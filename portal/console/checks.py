"""Whether an installation is fit for real use, and what to do where it is not."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import httpx
from kafka.errors import KafkaError
from sqlalchemy import text

from portal.console.attention import LAGGING_SECONDS, Readiness, readiness
from portal.console.status import PortalStatus, current_status
from portal.core import clock
from portal.core.db.session import db, transaction
from portal.core.events.kafka_connection import admin_client
from portal.settings import current_settings

WORKER_SILENT_FOR = timedelta(minutes=3)

_ANSWER_SECONDS = 5
_FREE_CONNECTIONS = """
SELECT least(
    current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
        - (SELECT count(*) FROM pg_stat_activity WHERE datid IS NOT NULL),
    (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = current_user)
        - (SELECT count(*) FROM pg_stat_activity WHERE usename = current_user)
)
"""


class Finding(NamedTuple):
    name: str
    to_do: str | None  # none if all is well
    is_advice: bool = False  # and the portal works without


def findings(also_trusted: Path | None) -> Iterator[Finding]:
    """Call it outside a transaction. `also_trusted` is a certificate authority's file."""
    with transaction():
        status, (ready, _) = current_status(), readiness()
        free = db.session.scalars(text(_FREE_CONNECTIONS)).one()
        databases_time = db.session.scalars(text("SELECT clock_timestamp()")).one()
    yield Finding("clock", _clock(databases_time, status))
    yield Finding("database", _database(status))
    yield Finding("connections", _connections(free))
    yield Finding("address", _address(also_trusted))
    yield Finding("worker", _worker(status))
    yield Finding("sms", _sms(status, ready))
    if current_settings().kafka_bootstrap_servers:
        yield Finding("kafka", _kafka(status))
    yield Finding("backups", _backups(status, ready))
    for name, is_done, to_do in (
        ("https", ready.https, "set an https PORTAL_BASE_URL, and run `portal serve --https`"),
        ("support", ready.support_contact, "set PORTAL_SUPPORT_CONTACT, for people who are stuck"),
        ("policy", ready.policy, "publish a personal-data policy in the console"),
    ):
        yield Finding(name, None if is_done else to_do, is_advice=True)


def _clock(databases_time: datetime, status: PortalStatus) -> str | None:
    if (apart := abs(clock.now() - databases_time)) > clock.TOLERANCE:
        return f"it is {apart.total_seconds():.0f} s off the database's: turn on NTP on both"
    if any(job.succeeded_at and job.succeeded_at > clock.horizon() for job in status.jobs):
        return "it is behind the times in the database: turn on NTP on every host"
    return None


def _database(status: PortalStatus) -> str | None:
    if status.database.is_read_only:
        return "it is read-only: point PORTAL_DATABASE_URL at the primary, or free its disk"
    if status.database.disk_is_full:
        return "its disk is full: free some space"
    if status.disk and status.disk.is_low:
        return f"the data folder's disk has {status.disk.free_bytes // 1024**2} MB left: free some"
    return None


def _connections(free: int) -> str | None:
    if free < (pool := current_settings().database_pool):
        return (
            f"{free} are free, and one busy process may want {pool}: "
            "raise the server's limit, or lower PORTAL_DATABASE_POOL"
        )
    return None


def _address(also_trusted: Path | None) -> str | None:
    url, context = f"{current_settings().base_url}/readyz", httpx.create_ssl_context()
    if also_trusted and also_trusted.exists():
        context.load_verify_locations(also_trusted)
    try:
        answer = httpx.get(url, verify=context, timeout=_ANSWER_SECONDS, trust_env=False)
    except httpx.TransportError as error:
        return f"{url} does not answer ({error}): check `portal serve`, the name and the firewall"
    if answer.status_code != 200 or not answer.text.startswith("ok"):
        said = answer.text.strip().partition("\n")[0][:200]
        return f"{url} answers {answer.status_code} ({said!r}): check where the name leads"
    return None


def _worker(status: PortalStatus) -> str | None:
    successes = [job.succeeded_at for job in status.jobs if job.succeeded_at]
    if not successes or max(successes) < clock.now() - WORKER_SILENT_FOR:
        return "none has reported lately: run `portal serve` or `portal worker`"
    if late := [reader.name for reader in status.readers if reader.lag_seconds > LAGGING_SECONDS]:
        return f"events wait for {', '.join(late)}: look in the worker's log"
    return None


def _sms(status: PortalStatus, ready: Readiness) -> str | None:
    if not ready.sms_provider:
        return "no real SMS leaves: set PORTAL_SMS_PROVIDER, and try `portal sms test PHONE`"
    if holds := [f"{hold.provider} said “{hold.cause}”" for hold in status.sms_queue.holds]:
        return f"{'; '.join(holds)}: mend the account, and try `portal sms test PHONE`"
    return None


def _kafka(status: PortalStatus) -> str | None:
    try:
        with admin_client(current_settings()) as admin:
            admin.list_topics()
    except KafkaError as error:
        return f"it does not answer ({error}): check the PORTAL_KAFKA_* settings"
    if refused := "; ".join(map(str, status.refused_topics)):
        return f"the portal {refused}: give its user the right, or run `portal kafka create-topics`"
    return None


def _backups(status: PortalStatus, ready: Readiness) -> str | None:
    has_failed = any(job.failures for job in status.jobs if job.name == "back-up")
    if status.backup.is_daily and status.backup.taken_at is None and not has_failed:
        return None  # the first is under way, or else the worker's line says why not
    if status.backup.is_late:
        return "the daily one is missing: run `portal backup --check FILE` to see why"
    return None if ready.backup else "none in a week: set PORTAL_BACKUP_DIR for one every day"
