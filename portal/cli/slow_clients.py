"""Keeps a client that sends its request slowly, or never finishes, from holding a thread for good.

granian has a time-out for headers and none for a body, which it reads on the request's own thread.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import get_content_length

from portal.app import MAX_UPLOAD_BYTES

MAX_CONNECTIONS = 1000  # of one web process; threads start only as they are needed

GRACE_SECONDS = 10.0
_SLOWEST_BYTES_A_SECOND = 32 * 1024


class WholeBodies:
    """The app gets a request only once all of it has arrived."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app
        self._readers = ThreadPoolExecutor(MAX_CONNECTIONS, "body")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        length = get_content_length(environ)
        if length is None and "HTTP_TRANSFER_ENCODING" not in environ:
            return self._app(environ, start_response)
        if length is None:
            length = MAX_UPLOAD_BYTES + 1  # enough for the app to see that it is too much
        elif not 0 < length <= MAX_UPLOAD_BYTES:
            return self._app(environ, start_response)  # which reads nothing of it
        reading = self._readers.submit(environ["wsgi.input"].read, length)
        try:
            body = reading.result(GRACE_SECONDS + length / _SLOWEST_BYTES_A_SECOND)
        except TimeoutError:
            start_response("408 Request Timeout", [("Connection", "close")])
            return []
        environ["wsgi.input"] = BytesIO(body)
        return self._app(environ, start_response)
