"""A program of its own: prints the cells of one workbook as JSON, within fixed resources.

calamine allocates the whole rectangle between a sheet's outermost cells, and aborts the process
when it cannot. A file of two kilobytes can ask for gigabytes, in a different way in each format,
so the one guard is this process. It imports nothing of the portal, to start quickly.
"""

import json
import resource
import sys
import zipfile
from contextlib import suppress
from datetime import datetime
from enum import IntEnum
from itertools import islice
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum

MAX_MEMORY_BYTES = 320 * 1024**2
MAX_CPU_SECONDS = 5
MAX_UNPACKED_BYTES = 100 * 1024**2
MAX_CHARACTERS = 10_000_000
LAST_ROW = 100_000

Rows = list[tuple[int, list[str]]]


class Failure(IntEnum):
    """Exit codes, clear of those that Python itself uses."""

    DAMAGED = 10
    PASSWORD = 11
    TOO_LARGE = 12


def main(path: Path, max_lines: int, max_columns: int) -> int:
    _limit_resources()
    try:
        sheets = _read(path, max_lines, max_columns)
        sys.stdout.buffer.write(json.dumps(sheets, ensure_ascii=False).encode())
    except MemoryError:
        return Failure.TOO_LARGE
    except PasswordError:
        return Failure.PASSWORD
    except BaseException as error:  # a panic in Rust is not an Exception
        return Failure.TOO_LARGE if "limit exceeded" in str(error).lower() else Failure.DAMAGED
    return 0


def _limit_resources() -> None:
    for kind, limit in [
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, MAX_CPU_SECONDS),
        (resource.RLIMIT_AS, MAX_MEMORY_BYTES),
    ]:
        with suppress(ValueError):  # the limit is lower already, or the system has no such limit
            resource.setrlimit(kind, (limit, limit))


def _read(path: Path, max_lines: int, max_columns: int) -> list[tuple[str, Rows]]:
    if path.suffix != ".xls":
        with zipfile.ZipFile(path) as archive:  # a shortcut: false sizes meet the limits instead
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise MemoryError
    workbook = CalamineWorkbook.from_path(path)
    sheets = []
    characters = 0
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            rows = _filled_rows(workbook.get_sheet_by_name(about.name), max_lines, max_columns)
            characters += sum(len(cells) + sum(map(len, cells)) for _, cells in rows)
            if characters > MAX_CHARACTERS:
                raise MemoryError
            sheets.append((about.name, rows))
    return sheets


def _filled_rows(sheet: CalamineSheet, max_lines: int, max_columns: int) -> Rows:
    if sheet.start is None or sheet.end is None:
        return []
    last_row, last_column = sheet.end
    if last_row >= LAST_ROW or last_column >= max_columns:
        raise MemoryError
    # calamine yields the empty rows above the first cell, but not the columns to its left.
    filled = (
        (number, [""] * (last_column + 1 - len(row)) + [_as_text(value) for value in row])
        for number, row in enumerate(sheet.iter_rows(), start=1)
        if row.count("") < len(row)
    )
    return list(islice(filled, max_lines + 1))


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat(" ", "minutes")
    return str(value)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
