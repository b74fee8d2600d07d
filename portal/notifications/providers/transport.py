"""One bounded HTTP call to a provider, and whether a failed one may have reached it.

Requests, answers and httpx's exceptions all hold secrets, phones or texts, so an error raised here
carries only a status or the name of an exception, and has no cause attached.
"""

import json
import math
import re
import socket
import ssl
import threading
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from http import HTTPStatus
from typing import Any

import httpx

from portal.notifications.providers.base import AccountFailure, NoAnswer, ProviderError, TryLater

MAX_ANSWER_BYTES = 256 * 1024
MINUTES_A_DAY = 24 * 60


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes = field(repr=False)

    def json_object(self) -> dict[str, Any]:
        """Empty if the body is anything else."""
        with suppress(ValueError, RecursionError):
            return as_object(json.loads(self.body.decode(errors="replace")))
        return {}

    def unexpected(self) -> ProviderError:
        """For an answer that is not in the provider's own terms: a proxy's, perhaps."""
        if self.status in {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS}:
            return TryLater(f"HTTP {self.status}")
        if HTTPStatus.MULTIPLE_CHOICES <= self.status < HTTPStatus.INTERNAL_SERVER_ERROR:
            return AccountFailure(f"HTTP {self.status}: check the address and the credentials")
        # Even 503: a proxy also says that when it loses the connection after passing a request on.
        return NoAnswer(f"HTTP {self.status} with an answer that says nothing certain")


def call(request: httpx.Request, timeout_seconds: float) -> Answer:
    """TryLater if no byte of the request was written, NoAnswer for any later failure."""
    exchange = _Exchange(request, timeout_seconds)
    exchange.start()
    exchange.join(timeout_seconds)
    return exchange.finish()


class _Exchange(threading.Thread):
    """A thread, since httpx's time-outs cover neither a name look-up nor a slow drip of bytes.

    Each has a new connection: a kept one may close just as we write, which would leave the
    message in doubt. It uses httpx's transport alone, because the client logs every URL.
    """

    def __init__(self, request: httpx.Request, timeout_seconds: float) -> None:
        super().__init__(name="sms-call", daemon=True)
        self._request = request
        request.extensions["timeout"] = httpx.Timeout(timeout_seconds).as_dict()
        request.extensions["trace"] = self._follow
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._may_have_left = False
        self._is_finished = False
        self._outcome: Answer | str = "timed out"

    def run(self) -> None:
        try:
            self._outcome = self._fetch()
        except Exception as error:
            self._outcome = _first_cause(error)

    def finish(self) -> Answer:
        with self._lock:
            self._is_finished = True
            outcome = self._outcome  # before hanging up, which could pass for the end of a body
            if self._socket:
                with suppress(OSError), self._socket:
                    self._socket.shutdown(socket.SHUT_RDWR)
        if isinstance(outcome, Answer):
            return outcome
        if self._may_have_left:
            raise NoAnswer(f"no answer: {outcome}")
        raise TryLater(f"cannot connect: {outcome}")

    def _fetch(self) -> Answer | str:
        with (
            httpx.HTTPTransport(verify=_tls_context()) as transport,
            closing(transport.handle_request(self._request)) as response,
        ):
            body = bytearray()
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > MAX_ANSWER_BYTES:
                    return "too long to read"
            return Answer(response.status_code, bytes(body))

    def _follow(self, event: str, details: Mapping[str, Any]) -> None:
        with self._lock:
            if event == "connection.connect_tcp.complete" and not self._is_finished:
                # A copy, because TLS takes the original over.
                self._socket = details["return_value"].get_extra_info("socket").dup()
            elif event == "http11.send_request_headers.started":
                if self._is_finished:
                    raise TimeoutError  # the caller has been told that it did not leave
                self._may_have_left = True


@cache
def _tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _first_cause(error: BaseException) -> str:
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return type(error).__name__


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_code(value: object) -> int | None:
    """Too short to be an echo of a phone or a sign-in code, so it is safe to log."""
    return int(str(value)) if re.fullmatch(r"-?[0-9]{1,5}", str(value)) else None


def as_id(value: object) -> str | None:
    """Safe to put in a path or a comma-separated list."""
    is_id = type(value) in {str, int} and re.fullmatch(r"[0-9A-Za-z_-]{1,64}", str(value))
    return str(value) if is_id else None


def lifetime_minutes(valid_for: timedelta) -> int:
    """From a minute to a day, which is the range that providers take."""
    return min(max(math.ceil(valid_for / timedelta(minutes=1)), 1), MINUTES_A_DAY)
