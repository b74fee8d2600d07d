"""Slow calls to the outside, several at a time, each claimed from the database first."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from flask import current_app
from flask.ctx import AppContext

from portal.core.telemetry.job_runs import log_failure

_LOOK_AGAIN_SECONDS = 0.1
_GATHER_SECONDS = 0.05
_LAST_CHANCE_SECONDS = 2

Task = Callable[[], None]


class CallPool(ABC):
    def __init__(self, width: int) -> None:
        self.giving_up = threading.Event()
        self._width = width
        self._threads = ThreadPoolExecutor(width, type(self).__name__)
        self._in_flight: set[Future[None]] = set()

    def step(self) -> bool:
        """Starts what fits, or waits a moment for those in flight. False when there is neither."""
        finished = {future for future in self._in_flight if future.done()}
        self._in_flight -= finished  # all at once: each error that is raised pauses the job
        if errors := _errors_of(finished):
            self._log(errors[1:])
            raise errors[0]
        room = self._width - len(self._in_flight)
        if room and (tasks := self._next_tasks(room)):
            for task in tasks:
                self._in_flight.add(self._threads.submit(_run, current_app.app_context(), task))
            wait(self._in_flight, _GATHER_SECONDS)  # claiming one costs nearly as much as eight
            return True
        if not self._in_flight:
            return False
        wait(self._in_flight, _LOOK_AGAIN_SECONDS, FIRST_COMPLETED)
        return True

    def close(self) -> None:
        """Waits briefly for the calls in flight, then sets `giving_up` and waits for the rest."""
        wait(self._in_flight, _LAST_CHANCE_SECONDS)
        self.giving_up.set()
        self._threads.shutdown()
        self._log(_errors_of(self._in_flight))

    def _log(self, errors: list[BaseException]) -> None:
        for error in errors:
            log_failure(type(self).__name__, error)

    @abstractmethod
    def _next_tasks(self, limit: int) -> list[Task]: ...


def _errors_of(finished: set[Future[None]]) -> list[BaseException]:
    return [error for future in finished if (error := future.exception())]


def _run(context: AppContext, task: Task) -> None:
    with context:
        task()
