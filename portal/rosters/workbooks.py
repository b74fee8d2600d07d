"""XLSX, XLS and ODS, read in a short-lived process so that no file can exhaust this one."""

import json
import os
import signal
import subprocess
import sys
from tempfile import NamedTemporaryFile

from portal.core.text import one_line
from portal.rosters import errors, unpacker
from portal.rosters.lines import MAX_COLUMNS, MAX_LINES, Line, tidy_lines
from portal.rosters.unpacker import Failure

_TIMEOUT_SECONDS = 20
_OUT_OF_RESOURCES = {Failure.TOO_LARGE, -signal.SIGABRT, -signal.SIGKILL, -signal.SIGXCPU}
_MAX_SHEET_NAME_LENGTH = 40


def read_sheets(data: bytes, suffix: str) -> list[tuple[str, list[Line]]]:
    """The name and lines of each sheet that is not empty, hidden ones included."""
    sheets = []
    for name, rows in json.loads(_unpack(data, suffix)):
        if lines := tidy_lines(rows):
            sheets.append((one_line(name[:_MAX_SHEET_NAME_LENGTH]), lines))
        if len(rows) > MAX_LINES >= len(lines):  # cut short, yet it would pass for complete
            raise errors.WorkbookTooLarge
    return sheets


def _unpack(data: bytes, suffix: str) -> bytes:
    # Only when a file's name gives the format does calamine tell a password from damage.
    with NamedTemporaryFile(suffix=suffix) as file:
        file.write(data)
        file.flush()
        program = [sys.executable, "-P", unpacker.__file__]
        try:
            child = subprocess.run(
                [*program, file.name, str(MAX_LINES), str(MAX_COLUMNS)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=os.environ | {"RUST_BACKTRACE": "0"},  # tracing needs the memory that ran out
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise errors.WorkbookTooLarge from None
    if child.returncode in _OUT_OF_RESOURCES:
        raise errors.WorkbookTooLarge
    if child.returncode == Failure.PASSWORD:
        raise errors.password_protected()
    if child.returncode == Failure.DAMAGED or child.returncode < 0:
        raise errors.damaged()
    if child.returncode:
        raise RuntimeError(f"The unpacker did not start: {child.stderr.decode(errors='replace')}")
    return child.stdout
