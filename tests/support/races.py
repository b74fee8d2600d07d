"""Makes things happen together, without sleeping."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

PATIENCE_SECONDS = 60

_WAITING_FOR_A_LOCK = """
    SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event_type = 'Lock'
"""


def at_once(*callables):
    """Release them all from one barrier, and return their results in order."""
    barrier = threading.Barrier(len(callables), timeout=PATIENCE_SECONDS)

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(callables)) as threads:
        return list(threads.map(run, callables))


def overlapping(world, first, second):
    """Do `first` in a transaction that commits only once `second` is waiting for its locks."""
    with ThreadPoolExecutor(1) as thread:
        with world.transaction():
            won = first()
            late = thread.submit(second)
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not world.rows(_WAITING_FOR_A_LOCK):
                assert not late.done(), f"it did not wait, and gave {late.result()}"
                assert time.monotonic() < deadline, "it never reached the lock"
        return won, late.result()
