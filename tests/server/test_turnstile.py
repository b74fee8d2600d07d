import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from portal.server import turnstile
from portal.server.turnstile import PLACES, Turnstile
from tests.support.waiting import DEADLINE, eventually


class Visits:
    """An app whose requests stay inside until they are let go."""

    def __init__(self, threads):
        self._threads, self._turnstile = threads, Turnstile(self._app)
        self.entered, self.may_leave = [], threading.Semaphore(0)

    def _app(self, number, start_response):
        self.entered.append(number)
        self.may_leave.acquire(timeout=DEADLINE)
        raise RuntimeError("even a request that fails gives its place back")

    def arrive(self, count):
        for number in range(count):
            seen = self._seen()
            self._threads.submit(self._turnstile, number, None)
            eventually(lambda seen=seen: self._seen() > seen)

    def _seen(self):
        return len(self.entered) + len(self._turnstile._line)


@pytest.fixture
def visits():
    with ThreadPoolExecutor(20) as threads:
        visits = Visits(threads)
        yield visits
        visits.may_leave.release(20)


def test_those_who_find_no_place_go_in_as_others_leave_in_the_order_they_came(visits, monkeypatch):
    monkeypatch.setattr(turnstile, "PATIENCE_SECONDS", 2 * DEADLINE)
    visits.arrive(PLACES + 5)

    for inside in range(PLACES, PLACES + 5):
        assert visits.entered == list(range(inside))
        visits.may_leave.release()
        eventually(lambda inside=inside: len(visits.entered) > inside)


def test_slow_requests_keep_nobody_out(visits):
    visits.arrive(PLACES + 1)
    eventually(lambda: len(visits.entered) == PLACES + 1)
    assert visits.entered[-1] == PLACES
