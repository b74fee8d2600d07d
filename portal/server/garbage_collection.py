"""Garbage collection for a process that runs long: a web server or the worker."""

import gc

_ALLOCATIONS_BETWEEN_COLLECTIONS = 30_000  # the default of 700 scans each batch dozens of times


def tune_garbage_collection() -> None:
    """Exempts the loaded code from collection, which would pause a request, and collects rarely."""
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
