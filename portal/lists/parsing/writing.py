"""A table as a file that Excel opens rightly and the portal imports again."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from portal.lists.parsing.formulas import guard_phone, guard_text

if TYPE_CHECKING:
    from xlsxwriter import Workbook

_CHUNK_SIZE = 64 * 1024
_COLUMN_WIDTH = 22


class PhoneCell(str):
    """A number in E.164."""


Cell = str | PhoneCell | datetime | int | float | None


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    """Writes CSV for Russian Excel, which needs semicolons, and a byte order mark to see UTF-8."""
    yield codecs.BOM_UTF8
    chunk = io.StringIO()
    writer = csv.writer(chunk, delimiter=";")
    for row in chain([header], rows):
        writer.writerow(map(_csv_text, row))
        if chunk.tell() >= _CHUNK_SIZE:
            yield chunk.getvalue().encode()
            chunk.seek(0)
            chunk.truncate()
    yield chunk.getvalue().encode()


def as_xlsx(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    """Writes a workbook. Rows go to disk as they come, since a zip is sent only after the last."""
    import xlsxwriter  # only a process that writes a workbook pays its memory

    with TemporaryDirectory() as folder:
        path = Path(folder, "list.xlsx")
        options = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        with xlsxwriter.Workbook(path, options) as workbook:
            _fill(workbook, header, rows)
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_SIZE):
                yield chunk


def _csv_text(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return guard_phone(cell) if isinstance(cell, PhoneCell) else guard_text(cell)
    if isinstance(cell, datetime):
        return cell.isoformat(" ")[:16]  # to the minute; `strftime` is slower
    return str(cell).replace(".", ",")  # or Russian Excel reads 1.5 as the first of May


def _fill(workbook: "Workbook", header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    text = workbook.add_format({"num_format": "@"})  # stays text even after it is edited
    moment = workbook.add_format({"num_format": "dd.mm.yyyy hh:mm", "align": "left"})
    sheet = workbook.add_worksheet()
    sheet.set_column(0, len(header) - 1, _COLUMN_WIDTH)
    sheet.freeze_panes(1, 0)
    bold = workbook.add_format({"num_format": "@", "bold": True})
    number = 0
    for number, row in enumerate(chain([header], rows)):  # a heading may be a user's words too
        style = text if number else bold
        for index, cell in enumerate(row):
            if isinstance(cell, datetime):
                sheet.write_datetime(number, index, cell, moment)
            elif isinstance(cell, int | float):
                sheet.write_number(number, index, cell)
            elif cell and cell.startswith("<r>"):
                # XlsxWriter would take this for its own markup, and write it unescaped.
                sheet.write_rich_string(number, index, cell[0], cell[1], cell[2:], style)
            elif cell:
                sheet.write_string(number, index, cell, style)
    sheet.autofilter(0, 0, number, len(header) - 1)
