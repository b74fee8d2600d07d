"""Lets only a few of one company's requests in at once, so that it cannot take the whole pool.

The others wait here, in order of arrival, where they hold no connection.
"""

import threading
from typing import NamedTuple
from uuid import UUID

from flask import Flask, Response, current_app, request

from portal.core.errors import Unavailable
from portal.settings import POOL_SIZE

# Of the default pool, and in proportion for another.
# Apart, so that whoever has a link cannot keep the staff out.
STAFF_AT_ONCE, GUESTS_AT_ONCE = 6, 4
PATIENCE_SECONDS = 10
GUESTS_PATIENCE_SECONDS = 45  # a crowd comes at once, and a proxy commonly waits for 60
MOST_WAITING = 200  # of a company's staff, and of its guests: each holds a socket

_KEY = "portal.request_slot"


class _Slot(NamedTuple):
    company_id: UUID
    caller_id: UUID | None  # a member or a key; none for a guest


class _Slots:
    def __init__(self, pool: int) -> None:
        self._share = pool / POOL_SIZE
        self._guard = threading.Lock()
        self._inside: list[_Slot] = []
        self._line: dict[threading.Event, _Slot] = {}

    def take(self, slot: _Slot) -> bool:
        """Says whether it had to wait."""
        with self._guard:
            if self._has_room_for(slot):  # then nobody of its kind waits
                self._inside.append(slot)
                return False
            alike = (s for s in self._line.values() if s.company_id == slot.company_id)
            if sum(bool(s.caller_id) == bool(slot.caller_id) for s in alike) >= MOST_WAITING:
                raise Unavailable
            self._line[turn := threading.Event()] = slot
        turn.wait(PATIENCE_SECONDS if slot.caller_id else GUESTS_PATIENCE_SECONDS)
        with self._guard:
            if self._line.pop(turn, None):
                raise Unavailable
        return True

    def give_back(self, slot: _Slot) -> None:
        with self._guard:
            self._inside.remove(slot)
            for turn, waiting in list(self._line.items()):
                if waiting.company_id == slot.company_id and self._has_room_for(waiting):
                    self._inside.append(self._line.pop(turn))
                    turn.set()

    def _has_room_for(self, slot: _Slot) -> bool:
        """Whether the request may enter.

        A caller with no slot gets a spare one, so that a busy key can still be revoked.
        """
        callers = [caller for company, caller in self._inside if company == slot.company_id]
        guests = callers.count(None)
        if slot.caller_id is None:
            return guests < GUESTS_AT_ONCE * self._share
        return len(callers) - guests < int(STAFF_AT_ONCE * self._share) + (
            slot.caller_id not in callers
        )


def install_request_limit(app: Flask) -> None:
    app.extensions[_KEY] = _Slots(app.config["SETTINGS"].database_pool)
    app.after_request(_before_the_answer_leaves)
    app.teardown_request(_give_back)


def take_request_slot(company_id: UUID, caller_id: UUID | None) -> bool:
    """Holds a slot until the answer, and says whether it waited. Call it outside a transaction."""
    if _KEY in request.environ:
        return False
    slot = _Slot(company_id, caller_id)
    has_waited: bool = current_app.extensions[_KEY].take(slot)
    request.environ[_KEY] = slot
    return has_waited


def _before_the_answer_leaves(response: Response) -> Response:
    _give_back(None)  # a slow download holds no connection, so it holds no slot
    return response


def _give_back(_: BaseException | None) -> None:
    if slot := request.environ.pop(_KEY, None):
        current_app.extensions[_KEY].give_back(slot)
