"""Keeps a client that sends its request slowly, or never finishes, from holding a thread for good.

granian has a time-out for headers and none for a body, which it reads on the request's own thread.
"""

import time
import weakref
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from io import BytesIO
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import structlog
from werkzeug.wsgi import get_content_length

from portal.app import MAX_UPLOAD_BYTES

MAX_CONNECTIONS = 1000  # of one web process; threads start only as they are needed

GRACE_SECONDS = 10.0
_SLOWEST_BYTES_A_SECOND = 32 * 1024
_SECONDS_TO_ANSWER = 1  # breaking off drops whatever has not been sent yet

log = structlog.get_logger()


class WholeBodies:
    """The app gets a request only once all of it has arrived."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app
        self._readers = ThreadPoolExecutor(MAX_CONNECTIONS, "body")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        length = get_content_length(environ)
        is_chunked = length is None and "HTTP_TRANSFER_ENCODING" in environ
        if not is_chunked and not 0 < (length or 0) <= MAX_UPLOAD_BYTES:
            return self._app(environ, start_response)  # which reads nothing of it
        limit = length or MAX_UPLOAD_BYTES + 1  # enough for the app to see that it is too much
        body, deadline = bytearray(), time.monotonic() + GRACE_SECONDS
        while wanted := min(limit - len(body), _SLOWEST_BYTES_A_SECOND):
            reading = self._readers.submit(environ["wsgi.input"].read, wanted)
            try:
                piece = reading.result(deadline - time.monotonic())
            except TimeoutError:
                return _hang_up("408 Request Timeout", start_response, reading)
            if not piece:
                if is_chunked:
                    break
                # granian passes off a lost connection as the end of the body.
                return _hang_up("400 Bad Request", start_response, reading)
            body += piece
            deadline += len(piece) / _SLOWEST_BYTES_A_SECOND  # earned by bytes, not by a promise
        environ["wsgi.input"] = BytesIO(body)
        return self._app(environ, start_response)


def _hang_up(status: str, start_response: StartResponse, reading: Future[bytes]) -> Iterator[bytes]:
    """granian keeps a connection while its body is being read, unless the response breaks off."""

    def break_off() -> Iterator[bytes]:
        yield b"\n"
        wait([reading], _SECONDS_TO_ANSWER)

    log.info("request.incomplete", status=int(status[:3]))
    start_response(status, [("Connection", "close"), ("Content-Length", "2")])
    response = break_off()
    # Next, granian would wait for the read without releasing the GIL, and stop the whole process.
    weakref.finalize(response, wait, [reading])
    return response
