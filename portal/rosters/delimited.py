"""Text into rows and cells, at commas, semicolons or tabs."""

import csv
import re
import threading
from collections.abc import Iterator
from itertools import islice

import clevercsv

from portal.rosters import errors
from portal.rosters.formulas import unguard
from portal.rosters.lines import (
    MAX_COLUMNS,
    Failure,
    Line,
    Sheet,
    Unreadable,
    says_something,
    tidy_lines,
)
from portal.rosters.shapes import ATTEMPT_DIGITS, find_numbers
from portal.rosters.titles import announces_phones

_DELIMITERS = ";,\t"
_NO_DELIMITER = "\0"  # never left in the text
_LINE_END = re.compile(r"\r\n?|[\x85\u2028\u2029]")
_EXCEL_HINT = re.compile(r'\A"?sep=."?\n', re.I)  # Excel neither shows nor counts this line
_MAX_LINES_IN_A_ROW = 50
_LAST_SPREADSHEET_ROW = 2**20  # Excel may save empty rows down to here
_SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 8000
# clevercsv takes quadratic time over a long cell.
_LONG_TEXT = re.compile(rf'([^{_DELIMITERS}"]{{60}})[^{_DELIMITERS}"]+')

_detecting = threading.Lock()  # clevercsv changes a global limit while it works


def read_delimited(text: str) -> list[Line]:
    """Kept for programs written against it. `reading.read_roster` reads every format."""
    try:
        ((_, rows),) = text_sheets(text)
        return within_columns(tidy_lines(rows))
    except Unreadable as unreadable:
        raise errors.refusal_for(unreadable.failure) from None


def text_sheets(text: str) -> Iterator[Sheet]:
    text = _LINE_END.sub("\n", text.replace("\0", ""))
    text = _EXCEL_HINT.sub("", text.removeprefix("\ufeff")).rstrip()
    if text.count("\n") >= _LAST_SPREADSHEET_ROW:
        raise Unreadable(Failure.TOO_MANY_ROWS)
    written = text.split("\n")
    yield "", _rows(written, _delimiter(written))


def within_columns(lines: list[Line]) -> list[Line]:
    for line in lines:
        if len(line.cells) > MAX_COLUMNS:
            raise errors.too_many_columns(line.number)
    return lines


def _delimiter(written: list[str]) -> str:
    filled = (line[:_SAMPLE_CHARACTERS] for line in written if says_something(line))
    top = [_LONG_TEXT.sub(r"\1", line) for line in islice(filled, _SAMPLE_LINES)]
    # In a short list the comma of a title would outvote the rows.
    rows = [line for line in top if find_numbers(line, ATTEMPT_DIGITS) or announces_phones(line)]
    sample = "\n".join(rows or top)[:_SAMPLE_CHARACTERS]
    with _detecting:
        dialect = clevercsv.Detector().detect(sample, delimiters=_DELIMITERS)
    return (dialect and dialect.delimiter) or _NO_DELIMITER


def _rows(written: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    number = position = 0
    while position < len(written):
        number += 1
        if not says_something(written[position]):
            position += 1
            continue
        cells, lines_taken = _row_at(position, written, delimiter)
        position += lines_taken
        yield number, [text and unguard(text) for text in cells]


def _row_at(position: int, written: list[str], delimiter: str) -> tuple[list[str], int]:
    """A row at a time, so that one stray quote cannot swallow the people below it."""
    if '"' in written[position]:
        ahead = (f"{line}\n" for line in written[position : position + _MAX_LINES_IN_A_ROW])
        reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            pass
    return written[position].split(delimiter), 1
