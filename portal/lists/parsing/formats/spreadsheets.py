"""The cells of XLSX, XLS and ODS. Only `in_sandbox` may call this: see there for why."""

import zipfile
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from portal.core.sandbox.limits import Failure, Unreadable
from portal.lists.parsing.formats.looks.look import Look
from portal.lists.parsing.lines import Sheet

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
    look_of = _look_reader(path, workbook.sheet_names)
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            look, sheet = look_of(about.name), workbook.get_sheet_by_name(about.name)
            for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
                look.merge(top + 1, column, bottom - top + 1)
            yield about.name, look.lines(_rows(sheet, max_columns))


def _look_reader(path: Path, names: list[str]) -> Callable[[str], Look]:
    """Gives a sheet's look by its name. Imports one reader only, to start quickly."""
    if path.suffix == ".xlsx":
        from portal.lists.parsing.formats.looks.xlsx import xlsx_look

        return lambda name: xlsx_look(path, name)
    if path.suffix == ".ods":
        from portal.lists.parsing.formats.looks.ods import ods_looks

        return ods_looks(path).__getitem__
    if path.suffix == ".xls":
        from portal.lists.parsing.formats.looks.xls import xls_looks

        return dict(zip(names, xls_looks(path), strict=True)).__getitem__
    return lambda _: Look()  # XLSB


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
