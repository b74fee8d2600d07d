"""What load balancers and Prometheus ask for."""

import hmac
from contextlib import suppress

import structlog
from flask import Blueprint, Response, abort, request
from prometheus_client import CONTENT_TYPE_LATEST

from portal.console.gauges import gauges
from portal.console.secret_key import require_own_key
from portal.console.status import current_status
from portal.core.db import schema
from portal.core.db.disk import data_disk, database_disk_is_full
from portal.core.db.session import DATABASE_IS_AWAY, database_is_read_only, transaction
from portal.core.telemetry.metrics import render_metrics
from portal.settings import SettingsError, current_settings
from portal.worker.clock_steps import clock_is_behind_by

bp = Blueprint("health", __name__)
log = structlog.get_logger()


@bp.get("/healthz")
def alive() -> Response:
    return _text("ok")


@bp.get("/readyz")
def ready() -> Response:
    if cause := _why_not_ready():
        log.warning("portal.not_ready", cause=cause)
        return _text(cause, 503)
    with transaction():
        behind = clock_is_behind_by()
    if behind:  # still 200: taking every instance out of use would mend nothing
        seconds = round(behind.total_seconds())
        log.warning("clock.behind", seconds=seconds)
        return _text(f"ok, but the clock is {seconds} s behind the times in the database")
    return _text("ok")


@bp.get("/metrics")
def metrics() -> Response:
    token = current_settings().metrics_token
    if not token:
        abort(404)
    given = request.headers.get("Authorization", "")
    if not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
        return Response(status=401, headers={"WWW-Authenticate": "Bearer"})
    status = None
    with suppress(SettingsError, *DATABASE_IS_AWAY):  # the counters matter even then
        if schema.is_migrated():
            with transaction():
                status = current_status()
    return Response(
        render_metrics(list(gauges(status, data_disk()))), content_type=CONTENT_TYPE_LATEST
    )


def _why_not_ready() -> str | None:
    try:
        if not schema.is_migrated():
            return "the database is not migrated"
        require_own_key()
        with transaction():
            if database_is_read_only():
                return "the database is read-only"
        return "the database's disk is full" if database_disk_is_full() else None
    except DATABASE_IS_AWAY:
        disk = data_disk()  # PostgreSQL stops when it cannot write its log
        return "the database is out of reach" + ": the disk is full" * bool(disk and disk.is_full)
    except SettingsError as error:
        return str(error)


def _text(line: str, status: int = 200) -> Response:
    return Response(f"{line}\n", status, mimetype="text/plain")
