"""Two SMS providers that imitate Kannel. Each keeps what it took, whatever it then answered."""

import re
import time
from contextlib import contextmanager

from tests.support.fake_provider import Hang, Reply, fake_provider

TIMEOUT_SECONDS = 3

_ACCEPTED = Reply("0: Accepted for delivery", 202)
_REFUSED = Reply("Temporal failure, try again later.", 503)


class Gateway:
    def __init__(self, name, server):
        self.name, self.taken, self._server = name, [], server
        self._codes = {}
        server.always(self.accept)

    def settings(self, prefix):
        own = {"provider": "kannel", "url": self._server.url, "sender": "Portal"}
        own |= {"username": "portal", "password": "unused"}
        return {f"{prefix}_{name}": value for name, value in own.items()}

    def code_for(self, phone):
        return self._codes.get(phone)

    @contextmanager
    def behaving(self, reply):
        self._server.always(reply)
        try:
            yield
        finally:
            self._server.always(self.accept)

    def accept(self, request, after=0.1):
        """Slowly, so that faults often find an SMS on its way."""
        self._take(request.query)
        time.sleep(after)
        return _ACCEPTED

    def hang(self, request):
        self._take(request.query)
        return Hang()

    def refuse(self, _request):
        return _REFUSED

    def _take(self, sms):
        if code := re.search(r"#(\d{6})$", sms["text"]):
            self._codes[sms["to"]] = code[1]
        else:
            self.taken.append(sms)


@contextmanager
def running_gateway(name):
    with fake_provider() as server:
        yield Gateway(name, server)
