"""Lets only a few of one company's requests in at once, so that it cannot take the whole pool.

The others wait here, where they hold no connection.
"""

import threading
from collections import Counter
from typing import NamedTuple
from uuid import UUID

from flask import Flask, Response, current_app, request

from portal.core.errors import Unavailable

# Of a process's 16 connections. Apart, so that whoever has a link cannot keep the staff out.
STAFF_AT_ONCE, GUESTS_AT_ONCE = 6, 4
PATIENCE_SECONDS = 10

_KEY = "portal.share"


class _Share(NamedTuple):
    company_id: UUID
    is_a_guests: bool


class _Shares:
    def __init__(self) -> None:
        self._turns = threading.Condition()
        self._inside = Counter[_Share]()

    def take(self, share: _Share) -> None:
        most = GUESTS_AT_ONCE if share.is_a_guests else STAFF_AT_ONCE
        with self._turns:
            if not self._turns.wait_for(lambda: self._inside[share] < most, PATIENCE_SECONDS):
                raise Unavailable
            self._inside[share] += 1

    def give_back(self, share: _Share) -> None:
        with self._turns:
            self._inside[share] -= 1
            if not self._inside[share]:
                del self._inside[share]
            self._turns.notify_all()


def install_shares(app: Flask) -> None:
    app.extensions[_KEY] = _Shares()
    app.after_request(_before_the_answer_leaves)
    app.teardown_request(_give_back)


def take_share(company_id: UUID, *, as_a_guest: bool = False) -> None:
    """Until the request has its answer. Call it outside a transaction."""
    if _KEY not in request.environ:
        share = _Share(company_id, as_a_guest)
        current_app.extensions[_KEY].take(share)
        request.environ[_KEY] = share


def _before_the_answer_leaves(response: Response) -> Response:
    _give_back(None)  # a slow download holds no connection, so it holds no share
    return response


def _give_back(_: BaseException | None) -> None:
    if share := request.environ.pop(_KEY, None):
        current_app.extensions[_KEY].give_back(share)
