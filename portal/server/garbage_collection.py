"""Less garbage collection than Python's default, for servers and commands."""

import atexit
import gc

# Allocations between collections of the young, and how many of those come before one of the older.
# The defaults scan each batch dozens of times. With far more, a page would feel each pause.
_THRESHOLDS = (5000, 40)


def tune_garbage_collection() -> None:
    """Exempts the loaded code from collection, which would pause a request, and collects rarely."""
    gc.freeze()
    gc.set_threshold(*_THRESHOLDS)


def spare_a_command_collections() -> None:
    """Collects rarely from the first import on, and not at all on exit."""
    gc.set_threshold(*_THRESHOLDS)
    atexit.register(gc.freeze)
