"""A loopback HTTP server that plays an SMS provider: it records requests and replies as told."""

import json
import threading
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.waiting import DEADLINE


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    form: dict[str, str]
    headers: Message
    body: str


@dataclass(frozen=True)
class Reply:
    body: object = ""  # text and bytes go as they are, anything else as JSON
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()

    def play(self, handler, closing):
        body = self.body if isinstance(self.body, str | bytes) else json.dumps(self.body)
        body = body.encode() if isinstance(body, str) else body
        handler.send_response(self.status)
        for name, value in [*self.headers, ("Content-Length", len(body))]:
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)


@dataclass(frozen=True)
class Raw:
    """These bytes, which need not be HTTP, and then the connection closes."""

    data: bytes = b""

    def play(self, handler, closing):
        handler.wfile.write(self.data)


@dataclass(frozen=True)
class Drip:
    """These bytes, then one more now and again for as long as the client listens."""

    start: bytes

    def play(self, handler, closing):
        handler.wfile.write(self.start)
        while not closing.wait(0.02):
            handler.wfile.write(b" ")


class Hang:
    """Silence until the server closes."""

    def play(self, handler, closing):
        closing.wait(DEADLINE)


class FakeProvider:
    """A reply is a Reply, Raw, Drip or Hang, a body for HTTP 200, or a function of the request.

    A function returns any of the others. It runs on the request's own thread, so it may block.
    """

    def __init__(self, url):
        self.url = url
        self.requests = []
        self.finished = []  # the requests whose reply has ended, or lost its listener
        self._script = deque()
        self._usual = Reply("no reply was scripted", 500)

    def reply(self, *replies):
        """One for each of the next requests."""
        self._script.extend(replies)

    def always(self, reply):
        """For whenever those run out."""
        self._usual = reply

    def reply_to(self, request):
        self.requests.append(request)
        try:
            reply = self._script.popleft()
        except IndexError:
            reply = self._usual
        reply = reply(request) if callable(reply) else reply
        return reply if hasattr(reply, "play") else Reply(reply)


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        query, form = _fields(url.query), _fields(body)
        request = Request(self.command, url.path, query, form, self.headers, body)
        reply = self.server.provider.reply_to(request)
        with suppress(OSError):  # the client gave up
            reply.play(self, self.server.closing)
        self.server.provider.finished.append(request)

    do_GET = do_POST = _serve  # noqa: N815

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


def _fields(encoded):
    return dict(parse_qsl(encoded, keep_blank_values=True, errors="strict"))


@contextmanager
def fake_provider(tls_context=None):
    """Yields a FakeProvider, whose `url` is for the `sms_url` setting."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        if tls_context:
            server.socket = tls_context.wrap_socket(server.socket, server_side=True)
        scheme = "https" if tls_context else "http"
        server.provider = FakeProvider(f"{scheme}://127.0.0.1:{server.server_port}")
        server.closing = threading.Event()
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server.provider
        finally:
            server.closing.set()
            server.shutdown()
            thread.join()
