"""Keeps a client that sends its request slowly, or never finishes, from holding a thread for good.

granian has a time-out for headers and none for a body, which it reads on the request's own thread.
"""

import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BytesIO
from queue import Empty, SimpleQueue
from threading import Thread
from wsgiref.types import InputStream, StartResponse, WSGIApplication, WSGIEnvironment

import structlog
from werkzeug.wsgi import get_content_length

from portal.web.shared.body_limits import MAX_UPLOAD_BYTES

MAX_CONNECTIONS = 1000  # of one web process; threads start only as they are needed

GRACE_SECONDS = 10.0
_SLOWEST_BYTES_A_SECOND = 32 * 1024
_SECONDS_TO_ANSWER = 1  # breaking off drops whatever has not been sent yet

log = structlog.get_logger()


class WholeBodies:
    """Passes a request to the app only once all of its body has arrived."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app
        self._idle = SimpleQueue[_Reader]()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        length = get_content_length(environ)
        is_chunked = length is None and "HTTP_TRANSFER_ENCODING" in environ
        if not is_chunked and not 0 < (length or 0) <= MAX_UPLOAD_BYTES:
            return self._app(environ, start_response)  # which reads nothing of it
        limit = length or MAX_UPLOAD_BYTES + 1  # enough for the app to see that it is too much
        body, deadline, reader = bytearray(), time.monotonic() + GRACE_SECONDS, self._a_reader()
        while wanted := min(limit - len(body), _SLOWEST_BYTES_A_SECOND):
            piece = reader.read(environ["wsgi.input"], wanted, deadline)
            if piece is None:
                return _hang_up("408 Request Timeout", start_response, reader)
            if not piece:
                if is_chunked:
                    break
                # granian passes off a lost connection as the end of the body.
                return _hang_up("400 Bad Request", start_response, reader)
            body += piece
            deadline += len(piece) / _SLOWEST_BYTES_A_SECOND  # earned by bytes, not by a promise
        self._idle.put(reader)
        environ["wsgi.input"] = BytesIO(body)
        return self._app(environ, start_response)

    def _a_reader(self) -> "_Reader":
        try:
            return self._idle.get_nowait()
        except Empty:
            return _Reader()


class _Reader(Thread):
    """Reads for a request, which can then give up. An executor's futures cost a tenth of a call."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self._asked = SimpleQueue[Callable[[], bytes] | None]()
        self._pieces = SimpleQueue[bytes]()
        self.start()

    def run(self) -> None:
        while read := self._asked.get():
            try:
                self._pieces.put(read())
            except OSError:
                self._pieces.put(b"")
            del read  # granian keeps a connection for as long as its body is held

    def read(self, stream: InputStream, size: int, deadline: float) -> bytes | None:
        self._asked.put(partial(stream.read, size))
        try:
            return self._pieces.get(timeout=max(deadline - time.monotonic(), 0))
        except Empty:
            return None

    def retire(self) -> None:
        self._asked.put(None)


def _hang_up(status: str, start_response: StartResponse, reader: _Reader) -> Iterator[bytes]:
    """Answers and breaks off, the only way to make granian drop a connection in mid-body."""

    def break_off() -> Iterator[bytes]:
        yield b"\n"
        reader.join(_SECONDS_TO_ANSWER)

    reader.retire()
    log.info("request.incomplete", status=int(status[:3]))
    start_response(status, [("Connection", "close"), ("Content-Length", "2")])
    response = break_off()
    # Next, granian would wait for the read without releasing the GIL, and stop the whole process.
    weakref.finalize(response, reader.join)
    return response
