"""Each request gets a span, a log line and a place in the metrics.

They name the route and never the URL, which may hold a phone or a sign-in link.
"""

import time
from contextlib import ExitStack
from http import HTTPMethod

import structlog
from flask import Flask, Response, g, request
from opentelemetry.trace import SpanKind, StatusCode

from portal.core.telemetry.metrics import REQUEST_SECONDS, REQUESTS
from portal.core.telemetry.tracing import span

_METHODS = {method.value for method in HTTPMethod}

log = structlog.get_logger()


def observe_requests(app: Flask) -> None:
    app.before_request(_begin)
    app.after_request(_finish)
    app.teardown_request(_leave_trace)


def _begin() -> None:
    # A caller must not be able to invent labels.
    method = request.method if request.method in _METHODS else "OTHER"
    route, trace = str(request.url_rule or "unknown"), ExitStack()
    own = span(f"{method} {route}", request.headers.get("traceparent"), SpanKind.SERVER)
    g.observed = (method, route, trace.enter_context(own), time.perf_counter())
    g.trace = trace


def _finish(response: Response) -> Response:
    method, route, own, started_at = g.observed
    status, seconds = response.status_code, time.perf_counter() - started_at
    own.set_attributes(
        {"http.request.method": method, "http.route": route, "http.response.status_code": status}
    )
    if status >= 500:
        own.set_status(StatusCode.ERROR)
    REQUESTS.labels(method, route, status).inc()
    REQUEST_SECONDS.labels(method, route).observe(seconds)
    if request.endpoint != "static":
        log.info("request", method=method, route=route, status=status, ms=round(seconds * 1000, 1))
    return response


def _leave_trace(_: BaseException | None) -> None:
    if trace := g.pop("trace", None):
        trace.close()
