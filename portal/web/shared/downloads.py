"""Files to download. Each is whole before its answer begins."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from tempfile import TemporaryFile
from typing import TypeVar

from flask import Response, request
from werkzeug.wsgi import FileWrapper

from portal.core import clock
from portal.core.db.paging import MAX_PAGE_SIZE, Page
from portal.core.db.session import transaction
from portal.core.phones import is_a_number
from portal.lists.parsing.writing import Cell, PhoneCell, as_csv, as_xlsx
from portal.web.shared.company_guard import current_access

T = TypeVar("T")

_PIECE_BYTES = 64 * 1024
_FORMATS = {
    "csv": (as_csv, "text/csv"),
    "xlsx": (as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


def whole_file(filename: str, mimetype: str, pieces: Iterable[bytes]) -> Response:
    """Writes the pieces to disk first, since a status that has left cannot be taken back.

    So a failure is an ordinary error answer, and the length shows a client that a file is cut.
    """
    headers = {"Content-Disposition": f"attachment; filename={filename}"}
    if request.method == "HEAD":
        return Response(iter(()), mimetype=mimetype, headers=headers)
    with ExitStack() as on_failure:
        file = on_failure.enter_context(TemporaryFile())
        file.writelines(pieces)
        headers["Content-Length"] = str(file.tell())
        file.seek(0)
        on_failure.pop_all()  # the response closes it
    return Response(FileWrapper(file, _PIECE_BYTES), mimetype=mimetype, headers=headers)


def table_file(
    name: str, extension: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]
) -> Response:
    write, mimetype = _FORMATS[extension]
    filename = f"{name}-{local(clock.now()):%Y-%m-%d}.{extension}"
    return whole_file(filename, mimetype, write(header, rows))


def page_by_page(
    read: Callable[[dict[str, object]], Page[T]], rows_of: Callable[[Sequence[T]], list[list[Cell]]]
) -> Iterator[list[Cell]]:
    """Yields the rows, a page to a transaction, so that a long file holds no connection."""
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
    return PhoneCell(number) if is_a_number(number) else None
