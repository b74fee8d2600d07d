"""Lets a few requests into the app at a time, in the order they came.

Python runs one thread at once, and hands over at every call to the database. With many threads
inside, much of the time goes on handing over, and an unlucky request ends very late.
"""

from _thread import LockType
from collections import deque
from collections.abc import Iterable
from threading import Lock
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

PLACES = 3
PATIENCE_SECONDS = 0.1  # then a request goes in anyway, so slow ones can cost it no more than this


class Turnstile:
    """Admits requests in order. With a semaphore, a newcomer could pass those who wait."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app
        self._guard = Lock()
        self._free = PLACES
        self._line = deque[LockType]()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        has_place = self._wait_for_a_place()
        try:
            return self._app(environ, start_response)
        finally:
            if has_place:
                self._pass_the_place_on()

    def _wait_for_a_place(self) -> bool:
        with self._guard:
            if self._free:
                self._free -= 1
                return True
            turn = Lock()
            turn.acquire()
            self._line.append(turn)
        if turn.acquire(timeout=PATIENCE_SECONDS):
            return True
        with self._guard:
            if turn not in self._line:  # its turn came just now
                return True
            self._line.remove(turn)
            return False

    def _pass_the_place_on(self) -> None:
        with self._guard:
            if self._line:
                self._line.popleft().release()
            else:
                self._free += 1
