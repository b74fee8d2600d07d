"""A program of its own: prints the cells of one file as JSON, within fixed resources.

calamine allocates the whole rectangle between a sheet's outermost cells, and aborts the process
when it cannot. A file of two kilobytes can ask for gigabytes, in a different way in each format,
so the one guard is this process. It imports little of the portal, to start quickly.
"""

import json
import resource
import sys
from contextlib import suppress
from pathlib import Path

from portal.rosters.lines import MAX_COLUMNS, MAX_LINES, Failure, Rows, Unreadable
from portal.rosters.sheets import MAX_CHARACTERS, text_reader, tidy_sheets
from portal.rosters.splitting import DELIMITERS
from portal.rosters.spreadsheets import LAST_ROW, MAX_UNPACKED_BYTES, workbook_sheets

__all__ = [
    "LAST_ROW",
    "MAX_CHARACTERS",
    "MAX_CPU_SECONDS",
    "MAX_MEMORY_BYTES",
    "MAX_UNPACKED_BYTES",
    "TEXT_SUFFIXES",
    "Failure",
    "Rows",
    "main",
]

MAX_MEMORY_BYTES = 320 * 1024**2
MAX_CPU_SECONDS = 5
TEXT_SUFFIXES = {*DELIMITERS, ".vcf", ".html", ".xml"}  # these come as UTF-8


def main(path: Path, max_lines: int, max_columns: int) -> int:
    _limit_resources()
    try:
        if path.suffix in TEXT_SUFFIXES:
            read = text_reader(path.read_bytes().decode(), path.suffix)
        else:
            read = workbook_sheets(path, max_columns)
        sheets = [(name, lines[: max_lines + 1]) for name, lines in tidy_sheets(read)]
        sys.stdout.buffer.write(json.dumps(sheets, ensure_ascii=False).encode())
    except MemoryError:
        return Failure.TOO_LARGE
    except Unreadable as unreadable:
        return unreadable.failure
    except BaseException as error:  # a panic in Rust is not an Exception
        return Failure.TOO_LARGE if "limit exceeded" in str(error).lower() else Failure.DAMAGED
    return 0


def _limit_resources() -> None:
    for kind, limits in [
        (resource.RLIMIT_CORE, (0, 0)),
        (resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS + 1)),  # SIGXCPU, then SIGKILL
        (resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES)),
    ]:
        with suppress(ValueError):  # the limit is lower already, or the system has no such limit
            resource.setrlimit(kind, limits)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), MAX_LINES, MAX_COLUMNS))
