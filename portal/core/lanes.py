"""Slow calls to the outside, several at a time, each claimed from the database first."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from flask import current_app
from flask.ctx import AppContext

_LOOK_AGAIN_SECONDS = 0.1

Task = Callable[[], None]


class Lane(ABC):
    def __init__(self, width: int) -> None:
        self._width = width
        self._threads = ThreadPoolExecutor(width, type(self).__name__)
        self._in_flight: set[Future[None]] = set()

    def step(self) -> bool:
        """Starts what fits, or waits a moment for those in flight. False when there is neither."""
        finished = {future for future in self._in_flight if future.done()}
        self._in_flight -= finished  # all at once: each error that is raised pauses the lane
        for future in finished:
            future.result()
        room = self._width - len(self._in_flight)
        if room and (tasks := self._next_tasks(room)):
            for task in tasks:
                self._in_flight.add(self._threads.submit(_run, current_app.app_context(), task))
            return True
        if not self._in_flight:
            return False
        wait(self._in_flight, _LOOK_AGAIN_SECONDS, FIRST_COMPLETED)
        return True

    def close(self) -> None:
        self._threads.shutdown()

    @abstractmethod
    def _next_tasks(self, limit: int) -> list[Task]: ...


def _run(context: AppContext, task: Task) -> None:
    with context:
        task()
