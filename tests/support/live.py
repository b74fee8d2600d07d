"""The app behind a real socket, one thread to a request."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from json import dumps
from urllib.parse import urlsplit

from flask import Response
from werkzeug.serving import WSGIRequestHandler, make_server

from tests.support.api import ApiClient


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_):
        pass


@contextmanager
def live_server(app, *, tls=None):
    """Yields the address, such as http://127.0.0.1:40123."""
    server = make_server(
        "127.0.0.1", 0, app, threaded=True, request_handler=_Quiet, ssl_context=tls
    )
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()


class LiveApi(ApiClient):
    """Each call opens its own connection, so threads can share the client."""

    def __init__(self, url, token=None):
        self._address = urlsplit(url).netloc
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def call(self, method, path, json=None, *, key=None, chunks=None):
        headers = self._headers | {"Content-Type": "application/json"}
        if key:
            headers["Idempotency-Key"] = str(key)
        body = chunks if json is None else dumps(json)
        with closing(HTTPConnection(self._address, timeout=60)) as connection:
            connection.request(method, f"/api/v1{path}", body, headers)
            answer = connection.getresponse()
            return Response(answer.read(), answer.status, answer.getheaders())
