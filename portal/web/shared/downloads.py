"""Files to download. A company's take turns, and each is made only while someone waits for it."""

import time
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from itertools import chain
from tempfile import TemporaryFile
from threading import Lock, Semaphore
from typing import TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

import structlog
from flask import Response, g, request, stream_with_context
from werkzeug.wsgi import FileWrapper

from portal.core import clock
from portal.core.db.paging import MAX_PAGE_SIZE, Page
from portal.core.db.session import transaction
from portal.core.phones import is_a_number
from portal.lists.parsing.writing import Cell, PhoneCell, as_csv
from portal.lists.parsing.writing_xlsx import as_xlsx
from portal.web.shared.company_guard import current_access

T = TypeVar("T")

log = structlog.get_logger()

BEGIN_AFTER_SECONDS = 2

_TURN_SECONDS = 0.25
_PIECE_BYTES = 64 * 1024
_EMPTY_BLOCK, _BROKEN_BLOCK = b"\x00\x00\x00\xff\xff", b"\xff" * 8  # of gzip's stream
_FORMATS = {
    "csv": (as_csv, "text/csv"),
    "xlsx": (as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


_turns = WeakValueDictionary[UUID | None, Semaphore]()
_turns_guard = Lock()


def whole_file(
    filename: str,
    mimetype: str,
    pieces: Iterable[bytes],
    before_it_leaves: Callable[[], None] = lambda: None,
) -> Response:
    """Writes the pieces to disk first, so that a failure is an ordinary error answer.

    The answer with a slow file begins early, since the server notices only when it sends that the
    reader has gone. It then goes in gzip, whose stream can still tell of a failure.
    """
    headers = {"Content-Disposition": f"attachment; filename={filename}"}
    if request.method == "HEAD":
        return Response(iter(()), mimetype=mimetype, headers=headers)
    rest, begin_at = _in_turn(pieces), time.monotonic() + BEGIN_AFTER_SECONDS
    with ExitStack() as cleanup:
        file = cleanup.enter_context(TemporaryFile())
        cleanup.callback(rest.close)
        written = FileWrapper(file, _PIECE_BYTES)
        body: Iterable[bytes] = written
        for piece in rest:
            file.write(piece)
            if time.monotonic() >= begin_at and request.accept_encodings["gzip"]:
                body = stream_with_context(_gzipped(chain(written, rest)))
                headers["Content-Encoding"] = "gzip"
                break
        else:
            headers["Content-Length"] = str(file.tell())
        before_it_leaves()
        file.seek(0)
        response = Response(body, mimetype=mimetype, headers=headers)
        response.call_on_close(cleanup.pop_all().close)
    return response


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


def _in_turn(pieces: Iterable[bytes]) -> Generator[bytes]:
    """Makes each piece while this process makes no other for the company. Meanwhile, empty ones."""
    with _turns_guard:
        turn = _turns.setdefault(g.get("company_id"), Semaphore())
    rest = iter(pieces)
    while True:
        piece: bytes | None = b""
        if turn.acquire(timeout=_TURN_SECONDS):
            try:
                piece = next(rest, None)
            finally:
                turn.release()  # before it is sent, which takes as long as its reader likes
        if piece is None:
            return
        yield piece


def _gzipped(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Sends something for each piece, even an empty one. A failure makes the stream unreadable."""
    packer = zlib.compressobj(level=1, wbits=31)
    try:
        for piece in pieces:
            yield packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) or _EMPTY_BLOCK
    except Exception:
        log.exception("download.failed", route=request.url_rule)
        yield _BROKEN_BLOCK  # granian would end the answer as if it were whole
    else:
        yield packer.flush()
