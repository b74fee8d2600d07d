"""Keeps the jobs going when the clock steps, and says that it has."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import structlog
from apscheduler.schedulers.base import BaseScheduler
from apscheduler.triggers.base import BaseTrigger

from portal.core import clock
from portal.worker.clock_steps import bring_back_waits, clock_is_behind_by

_LOOK_EVERY_SECONDS = 0.5
_SMALLEST_STEP_SECONDS = 2
# A host whose clock stays ahead keeps leaving traces, and must not cut every retry short.
_BETWEEN_TRACES_SECONDS = 600

log = structlog.get_logger()


class Every(BaseTrigger):  # type: ignore[misc]
    """An interval that skips missed runs. APScheduler's would list each after a step forward."""

    def __init__(self, seconds: float) -> None:
        self._interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self._interval if previous_fire_time else now


class ClockWatch:
    def __init__(self) -> None:
        self._stepped_back = threading.Event()
        self._is_bringing_back = False
        self._traces_seen_at = -math.inf

    @contextmanager
    def watching(self, scheduler: BaseScheduler) -> Iterator[None]:
        """Watches the clock on its own thread, as the scheduler plans by the clock that steps."""
        leaving = threading.Event()
        thread = threading.Thread(target=self._watch, args=[scheduler, leaving, _lead()])
        thread.start()
        try:
            yield
        finally:
            leaving.set()
            thread.join()

    def step(self) -> bool:
        """Brings waits back after a step, even one made while no worker ran or on another host."""
        if self._stepped_back.is_set():
            self._stepped_back.clear()
            self._is_bringing_back = True
        if self._is_bringing_back or self._finds_traces():
            self._is_bringing_back = True  # stays if the database is away
            self._is_bringing_back = bring_back_waits()
        return self._is_bringing_back

    def _finds_traces(self) -> bool:
        if time.monotonic() < self._traces_seen_at + _BETWEEN_TRACES_SECONDS:
            return False
        if behind := clock_is_behind_by():
            log.warning("clock.behind", seconds=round(behind.total_seconds()))
            self._traces_seen_at = time.monotonic()
        return bool(behind)

    def _watch(self, scheduler: BaseScheduler, leaving: threading.Event, lead: float) -> None:
        while not leaving.wait(_LOOK_EVERY_SECONDS):
            before, lead = lead, _lead()
            if abs(step := lead - before) < _SMALLEST_STEP_SECONDS:
                continue
            log.warning("clock.stepped", seconds=round(step))
            if step < 0:
                self._stepped_back.set()
            for job in scheduler.get_jobs():
                job.modify(next_run_time=datetime.now(UTC))


def _lead() -> float:
    """The clock's lead over a counter that never steps."""
    return clock.now().timestamp() - time.monotonic()
