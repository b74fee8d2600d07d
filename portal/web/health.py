"""What load balancers and Prometheus ask for."""

import hmac
from contextlib import suppress

from flask import Blueprint, Response, abort, request
from prometheus_client import CONTENT_TYPE_LATEST

from portal.core import schema
from portal.core.database import DATABASE_IS_AWAY, transaction
from portal.core.metrics import render_metrics
from portal.settings import SettingsError, current_settings
from portal.workflows.gauges import gauges
from portal.workflows.status import current_status

bp = Blueprint("health", __name__)


@bp.get("/healthz")
def alive() -> Response:
    return _text("ok")


@bp.get("/readyz")
def ready() -> Response:
    try:
        return _text("ok") if schema.is_migrated() else _text("the database is not migrated", 503)
    except DATABASE_IS_AWAY:
        return _text("the database is out of reach", 503)
    except SettingsError as error:
        return _text(str(error), 503)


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
    return Response(render_metrics(list(gauges(status))), content_type=CONTENT_TYPE_LATEST)


def _text(line: str, status: int = 200) -> Response:
    return Response(f"{line}\n", status, mimetype="text/plain")
