"""A table as a file, sent while it is read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import TypeVar

from flask import Response, stream_with_context

from portal.core import clock
from portal.core.database import transaction
from portal.core.paging import MAX_PAGE_SIZE, Page
from portal.core.phones import is_erased
from portal.rosters.writing import Cell, PhoneCell, as_csv, as_xlsx
from portal.web.dashboard import current_access

T = TypeVar("T")

_FORMATS = {
    "csv": (as_csv, "text/csv"),
    "xlsx": (as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


def table_file(
    name: str, extension: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]
) -> Response:
    write, mimetype = _FORMATS[extension]
    filename = f"{name}-{local(clock.now()):%Y-%m-%d}.{extension}"
    return Response(
        stream_with_context(write(header, rows)),
        mimetype=mimetype,
        headers={"Content-Disposition": f"attachment; filename={filename}"},
    )


def page_by_page(
    read: Callable[[dict[str, object]], Page[T]], rows_of: Callable[[Sequence[T]], list[list[Cell]]]
) -> Iterator[list[Cell]]:
    """A page to a transaction, so that a slow download holds no connection."""
    cursor = None
    while True:
        with transaction():
            page = read({"cursor": cursor, "limit": MAX_PAGE_SIZE})
            rows = rows_of(page.items)
        yield from rows
        if not (cursor := page.next_cursor):
            return


def local(moment: datetime | None) -> datetime | None:
    return moment and moment.astimezone(current_access().company.zone)


def phone_cell(number: str) -> PhoneCell | None:
    return None if is_erased(number) else PhoneCell(number)
