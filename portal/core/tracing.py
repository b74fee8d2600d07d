"""The W3C trace that the current work belongs to."""

import re
import secrets
from contextvars import ContextVar
from typing import NamedTuple

_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")


class Trace(NamedTuple):
    id: str | None
    parent: str | None  # the caller's `traceparent` header, if it sent a valid one


_NO_TRACE = Trace(None, None)
_current = ContextVar("trace", default=_NO_TRACE)


def valid_traceparent(header: str) -> str | None:
    return header if _TRACEPARENT.fullmatch(header) else None


def start_trace(traceparent: str | None) -> None:
    match = _TRACEPARENT.fullmatch(traceparent or "")
    _current.set(Trace(match[1], match[0]) if match else Trace(secrets.token_hex(16), None))


def end_trace() -> None:
    _current.set(_NO_TRACE)


def current_trace() -> Trace:
    return _current.get()
