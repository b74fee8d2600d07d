"""On a process's PYTHONPATH, it shifts the wall clock by the seconds in a file."""

import os
import threading
import time
from pathlib import Path

import time_machine

_FILE = Path(os.environ["CLOCK_SHIFT_FILE"])
_traveller = time_machine.travel(time.time(), tick=True).start()
_shift = 0
time.time()  # the clock stands still until it is first read


def _follow_the_file():
    global _shift
    while _FILE.exists():
        if (wanted := float(_FILE.read_text())) != _shift:
            _traveller.shift(wanted - _shift)
            _shift = wanted
        time.sleep(0.2)


def _start():
    threading.Thread(target=_follow_the_file, daemon=True).start()


_start()
os.register_at_fork(after_in_child=_start)
