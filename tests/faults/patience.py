"""Waiting, with time for several faults in a row on a busy machine."""

import time

PATIENCE_SECONDS = 330  # a wait that was set just as the clock stepped lasts 150 s longer


def patiently(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result
