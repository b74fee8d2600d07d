"""Finds each feature's `jobs` and `retention` modules, so that there is no list to keep."""

import pkgutil
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from threading import Event
from types import ModuleType
from typing import NamedTuple, Protocol, TypeVar

from sqlalchemy import ColumnElement

import portal
from portal.settings import Settings

POLL_SECONDS = 0.1
GATHER_SECONDS = 0.1


class _HasClose(Protocol):
    def close(self) -> None: ...


Closable = TypeVar("Closable", bound=_HasClose)


class Job(NamedTuple):
    name: str
    every_seconds: float  # with `when`, no more often than this
    step: Callable[[], bool]  # does one batch, and says whether there may be more
    seconds_a_batch: float = 0  # at least
    is_failing: Callable[[], bool] = lambda: False  # for a job that rests between its tries
    runs_at_exit: bool = False
    when: ColumnElement[bool] | None = None  # true while it has work: see `worker/lookout.py`

    @classmethod
    def reading_the_log(
        cls, name: str, step: Callable[[], bool], when: ColumnElement[bool] | None
    ) -> "Job":
        """A job that lets events gather: a batch of one costs nearly as much as a hundred."""
        return cls(name, POLL_SECONDS, step, GATHER_SECONDS, when=when)


@dataclass(frozen=True)
class Worker:
    """What a feature's `jobs.jobs` is given."""

    settings: Settings
    stopping: Event
    _resources: ExitStack

    def keep(self, resource: Closable) -> Closable:
        """Closes it when the worker stops."""
        return self._resources.enter_context(closing(resource))


@cache
def feature_modules(name: str) -> list[ModuleType]:
    """`portal.<feature>.<name>`, of each feature that has one."""
    features = (found.name for found in pkgutil.iter_modules(portal.__path__) if found.ispkg)
    paths = (f"portal.{feature}.{name}" for feature in features)
    return [import_module(path) for path in paths if find_spec(path)]
