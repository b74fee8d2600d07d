"""The W3C trace that the current work belongs to, and its spans when an exporter is set.

Spans are opened by hand, in a few places. OpenTelemetry's instrumentors would record URLs, SQL
values and exception messages, any of which can hold a phone.
"""

import os
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from multiprocessing.util import Finalize
from typing import NamedTuple

from opentelemetry import trace
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")
_EXPORTER_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_HEADERS = TraceContextTextMapPropagator()


class Trace(NamedTuple):
    id: str | None
    parent: str | None  # the `traceparent` to pass on: our span's, or else the caller's


_NO_TRACE = Trace(None, None)
_current = ContextVar("trace", default=_NO_TRACE)
_tracer: trace.Tracer | None = None


def configure_tracing() -> None:
    """Sets up export by the OTEL_* variables. With no endpoint, the SDK is not even loaded."""
    global _tracer
    is_disabled = os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    if is_disabled or not any(map(os.environ.get, _EXPORTER_VARIABLES)):
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    os.environ.setdefault("OTEL_SERVICE_NAME", "agent-portal")
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    # A web process is a child of multiprocessing, which skips the SDK's own atexit hook.
    Finalize(None, provider.force_flush, exitpriority=0)
    _tracer = provider.get_tracer("portal")


@contextmanager
def span(name: str, traceparent: str | None, kind: SpanKind) -> Iterator[trace.Span]:
    """Opens a span. Logs, events and SMS made inside it belong to its trace."""
    own, inside = _begin(name, valid_traceparent(traceparent or ""), kind)
    outside = _current.get()
    _current.set(inside)
    try:
        yield own
    except Exception as error:
        own.set_status(StatusCode.ERROR, type(error).__name__)
        raise
    finally:
        _current.set(outside)
        own.end()


@contextmanager
def spans(name: str, traceparents: list[str], kind: SpanKind) -> Iterator[None]:
    """Opens a span in each of the traces that one call serves."""
    opened = [_begin(name, parent, kind)[0] for parent in traceparents] if _tracer else []
    try:
        yield
    except Exception as error:
        for own in opened:
            own.set_status(StatusCode.ERROR, type(error).__name__)
        raise
    finally:
        for own in opened:
            own.end()


def valid_traceparent(header: str) -> str | None:
    return header if _TRACEPARENT.fullmatch(header) else None


def current_trace() -> Trace:
    return _current.get()


def _begin(name: str, parent: str | None, kind: SpanKind) -> tuple[trace.Span, Trace]:
    if _tracer is None:
        trace_id = parent.split("-")[1] if parent else f"{random.getrandbits(128):032x}"
        return trace.INVALID_SPAN, Trace(trace_id, parent)
    own = _tracer.start_span(name, _HEADERS.extract({"traceparent": parent or ""}), kind)
    headers: dict[str, str] = {}
    _HEADERS.inject(headers, trace.set_span_in_context(own))
    return own, Trace(headers["traceparent"].split("-")[1], headers["traceparent"])
