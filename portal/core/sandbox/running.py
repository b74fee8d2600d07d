"""Runs a reader on an upload in a process of its own, and only a few at once."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import NamedTemporaryFile
from uuid import UUID

from portal.core.errors import Unavailable
from portal.core.i18n import N_
from portal.core.sandbox.limits import Failure, Unreadable

READERS_AT_ONCE = 2  # in each web process; a company gets one of them
WAIT_SECONDS = 3
_TIMEOUT_SECONDS = 20
_OVER_BUDGET = {-signal.SIGABRT, -signal.SIGXCPU}
_turns = threading.Condition()
_reading_for: list[UUID | None] = []


class ReadersBusy(Unavailable):
    message = N_("The portal is busy reading other lists. Send yours again in a moment")


def read_apart(program: str, data: bytes, suffix: str, company_id: UUID | None) -> bytes:
    """What a module prints when it is run on the file. It must call `limit_resources` first."""
    with _a_reader(company_id):
        return _unpack(program, data, suffix)


@contextmanager
def _a_reader(company_id: UUID | None) -> Iterator[None]:
    def is_free() -> bool:
        has_one = company_id is not None and company_id in _reading_for
        return len(_reading_for) < READERS_AT_ONCE and not has_one

    with _turns:
        if not _turns.wait_for(is_free, WAIT_SECONDS):
            raise ReadersBusy
        _reading_for.append(company_id)
    try:
        yield
    finally:
        with _turns:
            _reading_for.remove(company_id)
            _turns.notify_all()


def _unpack(program: str, data: bytes, suffix: str) -> bytes:
    # Only when a file's name gives the format does calamine tell a password from damage.
    with NamedTemporaryFile(suffix=suffix) as file:
        file.write(data)
        file.flush()
        try:
            child = subprocess.run(
                [sys.executable, "-P", "-m", program, file.name],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=os.environ | {"RUST_BACKTRACE": "0"},  # tracing needs the memory that ran out
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:  # short of its CPU time, so the file is not to blame
            raise ReadersBusy from None
    if child.returncode == -signal.SIGKILL:  # by a machine that is short of memory
        raise ReadersBusy
    if child.returncode in list(Failure):
        raise Unreadable(Failure(child.returncode))
    if child.returncode < 0:
        raise Unreadable(Failure.TOO_LARGE if child.returncode in _OVER_BUDGET else Failure.DAMAGED)
    if child.returncode:
        raise RuntimeError(f"{program} did not start: {child.stderr.decode(errors='replace')}")
    return child.stdout
