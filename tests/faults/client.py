"""A caller that tries again until it has an answer."""

import re
import time
from typing import NamedTuple
from uuid import uuid4

import httpx

from tests.faults.patience import PATIENCE_SECONDS


class Answer(NamedTuple):
    response: httpx.Response
    setbacks: tuple[str, ...]  # what each earlier attempt got
    asked_at: float  # when the last attempt began


class Client(httpx.Client):
    def __init__(self, rig, **options):
        # A new connection for each call, so that both web processes get some. `verify` only saves
        # loading certificates.
        limits = httpx.Limits(max_keepalive_connections=0)
        super().__init__(trust_env=False, verify=False, timeout=10, limits=limits, **options)
        self._rig = rig

    def insist(self, method, path, *, after_a_setback=None, **options):
        deadline, setbacks = time.monotonic() + PATIENCE_SECONDS, []
        while True:
            asked_at = time.monotonic()
            try:
                response = self.request(method, self._rig.server.url + path, **options)
            except httpx.TransportError:
                setbacks.append("no answer")
            else:
                if not _says_to_try_again(response):
                    return Answer(response, tuple(setbacks), asked_at)
                setbacks.append(str(response.status_code))
            assert time.monotonic() < deadline, f"the portal did not come back: {setbacks[-1]}"
            if after_a_setback:
                after_a_setback()
            time.sleep(0.3)

    def call(self, method, path, caller, body=None, *, key=None, **options):
        """The API. A caller is a user's id, and a company's if the route needs one."""
        token = self._rig.token(*caller)
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": key or str(uuid4())}
        return self.insist(method, f"/api/v1{path}", json=body, headers=headers, **options)


def _says_to_try_again(response):
    if response.status_code == 409:
        return "CONCURRENCY_CONFLICT" in response.text or "html" in response.headers["Content-Type"]
    return response.status_code >= 500


def csrf_token_in(response):
    return re.search(r'name="csrf_token"[^>]* value="([^"]+)"', response.text)[1]
