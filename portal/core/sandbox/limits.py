"""What an upload's reader may spend, and how it gives up. It imports nothing of the portal."""

import resource
from contextlib import suppress
from enum import IntEnum

MAX_MEMORY_BYTES = 320 * 1024**2
MAX_CPU_SECONDS = 5


def limit_resources() -> None:
    for kind, limits in [
        (resource.RLIMIT_CORE, (0, 0)),
        (resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS + 1)),  # SIGXCPU, then SIGKILL
        (resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES)),
    ]:
        with suppress(ValueError):  # the limit is lower already, or the system has no such limit
            resource.setrlimit(kind, limits)


class Failure(IntEnum):
    """Why a reader gave up. They are exit codes too, clear of those that Python itself uses."""

    DAMAGED = 10
    PASSWORD = 11
    TOO_LARGE = 12
    NO_TABLE = 13
    TOO_MANY_ROWS = 14
    TOO_MANY_PIXELS = 15
    SIDE_TOO_LONG = 16


class Unreadable(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure
