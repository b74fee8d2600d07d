"""Bitrix24's REST calls, pages and errors."""

import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import httpx
import pydantic_core

from portal.core.outgoing_http import NoReply
from portal.crm.connector import ConnectionFailed, Trouble
from portal.integrations.webhooks.sending import guarded_call

PAGE_SIZE = BATCH_SIZE = 50
MAX_ROWS = 10_000
_MAX_ANSWER_BYTES = 16 * 1024 * 1024

# By the error's code. Its HTTP status has changed between editions of the documents.
_OF_THE_CONNECTION = {
    "INVALID_CREDENTIALS": Trouble.EXPIRED,
    "NO_AUTH_FOUND": Trouble.EXPIRED,
    "EXPIRED_TOKEN": Trouble.EXPIRED,
    "ACCESS_DENIED": Trouble.NOT_PAID,
    "INSUFFICIENT_SCOPE": Trouble.NO_SCOPE,
    "ERROR_METHOD_NOT_FOUND": Trouble.NO_SCOPE,
    "QUERY_LIMIT_EXCEEDED": Trouble.BUSY,
    "OPERATION_TIME_LIMIT": Trouble.BUSY,
    "OVERLOAD_LIMIT": Trouble.BUSY,
}


class MethodRefused(Exception):
    def __init__(self, description: str) -> None:
        self.description = description


class Rest:
    def __init__(self, address: str, giving_up: threading.Event | None) -> None:
        self._address, self._giving_up = address, giving_up
        self.calls = 0

    def call(self, method: str, params: Mapping[str, object]) -> dict[str, Any]:
        """The whole answer, which has `result`."""
        self.calls += 1
        request = httpx.Request("POST", f"{self._address}{method}.json", json=params)
        reply = guarded_call(request, self._giving_up, max_body_bytes=_MAX_ANSWER_BYTES)
        if isinstance(reply, NoReply):
            raise ConnectionFailed(Trouble.UNREACHABLE, may_be_done=reply.may_have_arrived)
        try:
            answer = pydantic_core.from_json(reply.body)
        except ValueError:
            answer = None
        if isinstance(answer, dict) and "error" in answer:
            _refuse(answer, is_its_own_fault=httpx.codes.is_server_error(reply.status))
        if not (isinstance(answer, dict) and "result" in answer):  # a proxy's page, or another site
            raise ConnectionFailed(Trouble.UNREACHABLE, may_be_done=True)
        return answer

    def every_row(self, method: str, params: Mapping[str, str]) -> list[object]:
        """Reads all pages, in id order. A batch of them counts as one call against the limit."""
        params = {**params, "sort": "ID", "order": "ASC"}
        first = self.call(method, params)
        rows, total = list(first["result"]), int(first.get("total", 0))
        if total > MAX_ROWS:
            raise ConnectionFailed(Trouble.TOO_LARGE)
        starts = range(PAGE_SIZE, total, PAGE_SIZE)
        for place in range(0, len(starts), BATCH_SIZE):
            pages = {
                f"from{start}": f"{method}?{urlencode({**params, 'start': start})}"
                for start in starts[place : place + BATCH_SIZE]
            }
            batch = self.call("batch", {"halt": 1, "cmd": pages})["result"]
            for error in dict(batch["result_error"]).values():  # PHP writes an empty map as []
                _refuse(error, is_its_own_fault=True)
            rows += [row for page in pages for row in batch["result"][page]]
        return rows


def _refuse(error: Mapping[str, object], *, is_its_own_fault: bool) -> None:
    if trouble := _OF_THE_CONNECTION.get(str(error["error"]).upper()):
        raise ConnectionFailed(trouble)
    if is_its_own_fault:
        raise ConnectionFailed(Trouble.UNREACHABLE, may_be_done=True)
    raise MethodRefused(str(error.get("error_description", "")))
