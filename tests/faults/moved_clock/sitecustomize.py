"""On a process's PYTHONPATH, it shifts the wall clock by the seconds in a file."""

import os
import threading
import time
from pathlib import Path

import time_machine

_FILE = Path(os.environ["CLOCK_SHIFT_FILE"])
_traveller = time_machine.travel(time.time(), tick=True).start()


def _follow_the_file():
    shift = None
    while _FILE.exists():
        if (wanted := _FILE.read_text()) != shift:
            shift = wanted
            _traveller.move_to(time_machine.escape_hatch.time.time() + float(shift))
            time.time()  # the clock stands still until it is first read
        time.sleep(0.2)


def _start():
    threading.Thread(target=_follow_the_file, daemon=True).start()


_start()
os.register_at_fork(after_in_child=_start)
