"""Reads a file of any format within one budget of time and memory, and only a few at once."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import NamedTemporaryFile
from typing import TypeVar
from uuid import UUID

from portal.core.text import one_line
from portal.rosters import errors
from portal.rosters.lines import Failure, Line, Unreadable
from portal.rosters.sheets import text_reader, tidy_sheets

READERS_AT_ONCE = 2  # in each web process; a company gets one of them
WAIT_SECONDS = 3
SHORT_TEXT = 128 * 1024  # in characters. It cannot reach the budget, so it needs no process
MAX_SEARCH_SECONDS = 15  # of CPU, for each pass over the rows in the web process

_TIMEOUT_SECONDS = 20
_OVER_BUDGET = {-signal.SIGABRT, -signal.SIGXCPU}
_MAX_SHEET_NAME_LENGTH = 40

T = TypeVar("T")

_turns = threading.Condition()
_reading_for: list[UUID | None] = []


def sheets_in(
    content: bytes | str, suffix: str, company_id: UUID | None = None
) -> list[tuple[str, list[Line]]]:
    """The name and lines of each sheet that is not empty, hidden ones included."""
    try:
        if isinstance(content, str) and len(content) <= SHORT_TEXT:
            sheets = tidy_sheets(text_reader(content, suffix))
        else:
            data = content.encode(errors="replace") if isinstance(content, str) else content
            with _a_reader(company_id):
                sheets = json.loads(_unpack(data, suffix))
    except Unreadable as unreadable:
        raise errors.refusal_for(unreadable.failure) from None
    return [
        (one_line(name[:_MAX_SHEET_NAME_LENGTH]), list(map(Line._make, lines)))
        for name, lines in sheets
    ]


def in_time(rows: Iterable[T]) -> Iterator[T]:
    """Finding people is linear, but a row of dozens of numbers costs dozens of times more."""
    until = time.thread_time() + MAX_SEARCH_SECONDS
    for row in rows:
        if time.thread_time() > until:
            raise errors.too_much_text()
        yield row


@contextmanager
def _a_reader(company_id: UUID | None) -> Iterator[None]:
    def is_free() -> bool:
        has_one = company_id is not None and company_id in _reading_for
        return len(_reading_for) < READERS_AT_ONCE and not has_one

    with _turns:
        if not _turns.wait_for(is_free, WAIT_SECONDS):
            raise errors.ReadersBusy
        _reading_for.append(company_id)
    try:
        yield
    finally:
        with _turns:
            _reading_for.remove(company_id)
            _turns.notify_all()


def _unpack(data: bytes, suffix: str) -> bytes:
    # Only when a file's name gives the format does calamine tell a password from damage.
    with NamedTemporaryFile(suffix=suffix) as file:
        file.write(data)
        file.flush()
        try:
            child = subprocess.run(
                [sys.executable, "-P", "-m", "portal.rosters.unpacker", file.name],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=os.environ | {"RUST_BACKTRACE": "0"},  # tracing needs the memory that ran out
                timeout=_TIMEOUT_SECONDS,
            )
        except (
            subprocess.TimeoutExpired
        ):  # it had not had its CPU time, so the file is not to blame
            raise errors.ReadersBusy from None
    if child.returncode == -signal.SIGKILL:  # by a machine that is short of memory
        raise errors.ReadersBusy
    if child.returncode in list(Failure):
        raise Unreadable(Failure(child.returncode))
    if child.returncode < 0:
        raise Unreadable(Failure.TOO_LARGE if child.returncode in _OVER_BUDGET else Failure.DAMAGED)
    if child.returncode:
        raise RuntimeError(f"The unpacker did not start: {child.stderr.decode(errors='replace')}")
    return child.stdout
