"""Reads a file of any format within one budget of time and memory."""

import json
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar
from uuid import UUID

from portal.core.sandbox.limits import Unreadable
from portal.core.sandbox.running import read_apart
from portal.core.text import one_line
from portal.lists.parsing import errors
from portal.lists.parsing.formats.sheets import text_reader, tidy_sheets
from portal.lists.parsing.lines import Line

SHORT_TEXT = 128 * 1024  # in characters. It cannot reach the budget, so it needs no process
MAX_SEARCH_SECONDS = 15  # of CPU, for each pass over the rows in the web process

_MAX_SHEET_NAME_LENGTH = 40

T = TypeVar("T")


def sheets_in(
    content: bytes | str, suffix: str, company_id: UUID | None = None
) -> list[tuple[str, list[Line]]]:
    """The name and lines of each sheet that is neither empty nor hidden."""
    try:
        if isinstance(content, str) and len(content) <= SHORT_TEXT:
            sheets = tidy_sheets(text_reader(content, suffix))
        else:
            data = content.encode(errors="replace") if isinstance(content, str) else content
            sheets = json.loads(
                read_apart("portal.lists.parsing.formats.in_sandbox", data, suffix, company_id)
            )
    except Unreadable as unreadable:
        raise errors.refusal_for(unreadable.failure) from None
    return [
        (one_line(name[:_MAX_SHEET_NAME_LENGTH]), list(map(Line._make, lines)))
        for name, lines in sheets
    ]


def in_time(rows: Iterable[T]) -> Iterator[T]:
    """Yields rows until the time is spent: one of dozens of numbers costs dozens of times more."""
    until = time.thread_time() + MAX_SEARCH_SECONDS
    for row in rows:
        if time.thread_time() > until:
            raise errors.too_much_text()
        yield row
