"""The cells of XLSX, XLS and ODS. Only the unpacker may call this: see there for why."""

import zipfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum

from portal.rosters.lines import Failure, Sheet, Unreadable

MAX_UNPACKED_BYTES = 100 * 1024**2
LAST_ROW = 100_000


def workbook_sheets(path: Path, max_columns: int) -> Iterator[Sheet]:
    if path.suffix != ".xls":
        with zipfile.ZipFile(path) as archive:  # a shortcut: false sizes meet the limits instead
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise Unreadable(Failure.TOO_LARGE)
    try:
        workbook = CalamineWorkbook.from_path(path)
    except PasswordError:
        raise Unreadable(Failure.PASSWORD) from None
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            yield about.name, _rows(workbook.get_sheet_by_name(about.name), max_columns)


def _rows(sheet: CalamineSheet, max_columns: int) -> Iterator[tuple[int, list[str]]]:
    if sheet.start is None or sheet.end is None:
        return
    last_row, last_column = sheet.end
    if last_row >= LAST_ROW or last_column >= max_columns:
        raise Unreadable(Failure.TOO_LARGE)
    # calamine yields the empty rows above the first cell, but not the columns to its left.
    for number, row in enumerate(sheet.iter_rows(), start=1):
        if row.count("") < len(row):
            cells = [value if isinstance(value, str) else _as_text(value) for value in row]
            yield number, [""] * (last_column + 1 - len(row)) + cells


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat(" ", "minutes")
    return str(value)
