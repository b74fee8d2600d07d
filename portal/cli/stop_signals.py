"""How a long-running command hears that it should end."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def catching_stop_signals() -> Iterator[list[int]]:
    """Gives the signals caught so far, for the main thread to look at between short sleeps.

    It must not wait without a time-out: a signal that lands on another thread does not wake it.
    """
    caught: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` asks us to stay
        numbers.append(signal.SIGHUP)
    previous = {
        number: signal.signal(number, lambda received, _frame: caught.append(received))
        for number in numbers
    }
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
