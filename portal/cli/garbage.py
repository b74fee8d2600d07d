"""Garbage collection in a process that runs for long."""

import gc

_ALLOCATIONS_BETWEEN_COLLECTIONS = 30_000  # the default of 700 scans each batch dozens of times


def tune_garbage_collection() -> None:
    """Once the code is loaded: a full collection would pause a request to go over all of it."""
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
