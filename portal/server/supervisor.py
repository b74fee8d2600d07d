"""Keeps the processes behind `portal serve` running, and ends them together."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import structlog

log = structlog.get_logger()

TICK_SECONDS = 0.5
GRACE_SECONDS = 10.0
FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 10.0
STEADY_AFTER_SECONDS = 30.0

# Leads a child's process group and reads a pipe from us. The pipe closes when we die, even by
# `kill -9`, and the guard then ends the group: soon, because the next start needs the port.
_GUARD = "trap '' TERM HUP; read _; kill -TERM 0; sleep 2; kill -KILL 0"


@dataclass(frozen=True)
class Child:
    name: str
    argv: Sequence[str]
    env: Mapping[str, str] | None = None  # if not that of the others


def supervise(
    children: Sequence[Child], env: Mapping[str, str], *, on_tick: Callable[[], None]
) -> None:
    """Run the children, restarting any that ends, until SIGINT, SIGTERM or SIGHUP.

    `env` is their whole environment. Call this from the main thread.
    """
    keepers = [_Keeper(child, env) for child in children]
    with catching_stop_signals() as caught:
        try:
            while not caught:
                for keeper in keepers:
                    keeper.tend()
                try:
                    on_tick()
                except Exception:
                    log.exception("supervisor_tick_failed")
                time.sleep(TICK_SECONDS)
        finally:
            _stop([keeper.group for keeper in keepers if keeper.group])


class _Group:
    """One run of a child, with every process that it starts."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        try:
            self.process = subprocess.Popen(
                argv, env=env, stdin=subprocess.DEVNULL, process_group=self._guard.pid
            )
        except OSError:
            self._kill_members()
            raise

    def kill(self) -> None:
        self._kill_members()
        self.process.wait()

    def _kill_members(self) -> None:
        # The guard is reaped only afterwards, so its id cannot have passed to a stranger.
        with suppress(ProcessLookupError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        self._guard.communicate()


class _Keeper:
    """Starts one child, and again whenever it ends."""

    def __init__(self, child: Child, env: Mapping[str, str]) -> None:
        self.group: _Group | None = None
        self._child = child
        self._env = env if child.env is None else child.env
        self._start_at = time.monotonic()
        self._backoff = FIRST_BACKOFF_SECONDS

    def tend(self) -> None:
        if self.group is None:
            if time.monotonic() >= self._start_at:
                self._start()
        elif (status := self.group.process.poll()) is not None:
            self.group.kill()  # an orphaned web worker would keep the port
            self.group = None
            log.warning("child.exited", child=self._child.name, status=status)
            self._back_off()

    def _start(self) -> None:
        try:
            self.group = _Group(self._child.argv, self._env)
        except OSError as error:
            log.error("child.not_started", child=self._child.name, error=str(error))
            self._back_off()
        else:
            log.info("child.started", child=self._child.name, pid=self.group.process.pid)

    def _back_off(self) -> None:
        now = time.monotonic()
        if now - self._start_at > STEADY_AFTER_SECONDS:
            self._backoff = FIRST_BACKOFF_SECONDS
        self._start_at = now + self._backoff
        self._backoff = min(self._backoff * 2, LONGEST_BACKOFF_SECONDS)


def _stop(groups: Sequence[_Group]) -> None:
    for group in groups:
        group.process.terminate()  # the child alone: it knows how to wind down its own workers
    deadline = time.monotonic() + GRACE_SECONDS
    for group in groups:
        with suppress(subprocess.TimeoutExpired):
            group.process.wait(deadline - time.monotonic())
        group.kill()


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
