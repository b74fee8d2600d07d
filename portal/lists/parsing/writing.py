"""A table's cells, and the table as CSV that Excel opens rightly and the portal imports again."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain

from portal.lists.parsing.formulas import guard_phone, guard_text

_CHUNK_SIZE = 64 * 1024


class PhoneCell(str):
    """A number in E.164."""


Cell = str | PhoneCell | datetime | int | float | None


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    """Writes CSV for Russian Excel, which needs semicolons, and a byte order mark to see UTF-8."""
    yield codecs.BOM_UTF8
    chunk = io.StringIO()
    writer = csv.writer(chunk, delimiter=";")
    for row in chain([header], rows):
        writer.writerow([None if cell is None else _csv_text(cell) for cell in row])
        if chunk.tell() >= _CHUNK_SIZE:
            yield chunk.getvalue().encode()
            chunk.seek(0)
            chunk.truncate()
    yield chunk.getvalue().encode()


def _csv_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return guard_phone(cell) if isinstance(cell, PhoneCell) else guard_text(cell)
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "minutes")[:16]  # with no zone; `strftime` is slower
    return str(cell).replace(".", ",")  # or Russian Excel reads 1.5 as the first of May
