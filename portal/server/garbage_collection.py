"""Less garbage collection than Python's default, for servers and commands."""

import atexit
import gc

_ALLOCATIONS_BETWEEN_COLLECTIONS = 30_000  # the default of 700 scans each batch dozens of times


def tune_garbage_collection() -> None:
    """Exempts the loaded code from collection, which would pause a request, and collects rarely."""
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


def spare_a_command_collections() -> None:
    """Collects rarely from the first import on, and not at all on exit."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
