"""One HTTP call with a firm deadline, and whether a failed one may have arrived.

Requests, answers and httpx's exceptions all hold secrets, phones or texts, so a failure carries
only the name of an exception.
"""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx

_LOOK_AGAIN_SECONDS = 0.25

Resolver = Callable[[str], Sequence[str]]


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = field(repr=False)
    retry_after: str | None = None


@dataclass(frozen=True)
class NoReply:
    cause: str
    may_have_arrived: bool


def exchange(
    request: httpx.Request,
    timeout_seconds: float,
    *,
    max_body_bytes: int | None,
    resolve: Resolver | None = None,
    giving_up: threading.Event | None = None,
) -> Reply | NoReply:
    """Makes the call, with no redirect or proxy.

    With no `max_body_bytes` the body is not read. With `resolve`, it connects only to an address
    that this returned for the host.
    """
    call = _Exchange(request, timeout_seconds, max_body_bytes, resolve)
    call.start()
    deadline = time.monotonic() + timeout_seconds
    while call.is_alive() and (left := deadline - time.monotonic()) > 0:
        if giving_up and giving_up.is_set():
            break
        call.join(min(left, _LOOK_AGAIN_SECONDS))
    return call.finish()


class _Exchange(threading.Thread):
    """A thread, since httpx's time-outs cover neither a name look-up nor a slow drip of bytes.

    Each has a new connection: a kept one may close just as we write, which would leave the
    message in doubt. It uses httpx's transport alone, because the client logs every URL.
    """

    def __init__(
        self,
        request: httpx.Request,
        timeout_seconds: float,
        max_body_bytes: int | None,
        resolve: Resolver | None,
    ) -> None:
        super().__init__(name="http-call", daemon=True)
        self._request, self._max_body_bytes, self._resolve = request, max_body_bytes, resolve
        request.extensions["timeout"] = httpx.Timeout(timeout_seconds).as_dict()
        request.extensions["trace"] = self._follow
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._may_have_left = False
        self._is_finished = False
        self._outcome: Reply | str = "timed out"

    def run(self) -> None:
        try:
            self._outcome = self._fetch_from(self._resolve) if self._resolve else self._fetch()
        except Exception as error:
            self._outcome = _first_cause(error)

    def finish(self) -> Reply | NoReply:
        with self._lock:
            self._is_finished = True
            outcome = self._outcome  # before hanging up, which could pass for the end of a body
            self._hang_up()
        return outcome if isinstance(outcome, Reply) else NoReply(outcome, self._may_have_left)

    def _fetch_from(self, resolve: Resolver) -> Reply | str:
        """Tries each resolved address. The Host header and the certificate check keep the name."""
        url = self._request.url
        host = self._request.extensions["sni_hostname"] = url.raw_host.decode()
        *others, last = resolve(host)
        self._request.extensions["timeout"]["connect"] /= len(others) + 1  # split among them
        for address in others:
            self._request.url = url.copy_with(host=address)
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return self._fetch()
        self._request.url = url.copy_with(host=last)
        return self._fetch()

    def _fetch(self) -> Reply | str:
        with (
            httpx.HTTPTransport(verify=_tls_context()) as transport,
            closing(transport.handle_request(self._request)) as response,
        ):
            if self._max_body_bytes is None:
                return Reply(response.status_code, b"", response.headers.get("Retry-After"))
            body = bytearray()
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > self._max_body_bytes:
                    return "too long to read"
            return Reply(response.status_code, bytes(body))

    def _follow(self, event: str, details: Mapping[str, Any]) -> None:
        with self._lock:
            if event == "connection.connect_tcp.complete" and not self._is_finished:
                self._hang_up()
                # A copy, because TLS takes the original over.
                self._socket = details["return_value"].get_extra_info("socket").dup()
            elif event == "http11.send_request_headers.started":
                if self._is_finished:
                    raise TimeoutError  # the caller has been told that it did not leave
                self._may_have_left = True

    def _hang_up(self) -> None:
        if self._socket:
            with suppress(OSError), self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)


@cache
def _tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _first_cause(error: BaseException) -> str:
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return type(error).__name__
