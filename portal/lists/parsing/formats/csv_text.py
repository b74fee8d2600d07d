"""Text into rows and cells. It imports little, since the sandbox pays for that at every start."""

import csv
import re
from collections.abc import Iterator

from portal.core.sandbox.limits import Failure, Unreadable
from portal.lists.parsing.formulas import unguard
from portal.lists.parsing.lines import LONG_NUMBER, Line, Sheet, says_something

NO_DELIMITER = "\0"  # it is never left in a line
DELIMITERS = {".ssv": ";", ".csv": ",", ".tsv": "\t", ".psv": "|", ".txt": NO_DELIMITER}

_LINE_END = re.compile(r"\r\n?|[\x85\u2028\u2029]")
_EXCEL_HINT = re.compile(r'\A"?sep=."?\n', re.I)  # Excel neither shows nor counts this line
_BETWEEN_TILDES = re.compile(r"(?<!\w)~{1,2}([^~\s][^~]{0,500})(?<!\s)~{1,2}(?!\w)")
_MAX_LINES_IN_A_ROW = 50
_LAST_SPREADSHEET_ROW = 2**20  # Excel may save empty rows down to here


def text_sheets(text: str, suffix: str) -> Iterator[Sheet]:
    yield "", _rows(lines_of(text), DELIMITERS[suffix])


def lines_of(text: str) -> list[str]:
    text = _LINE_END.sub("\n", text.replace("\0", ""))
    text = _EXCEL_HINT.sub("", text.removeprefix("\ufeff")).rstrip()
    if text.count("\n") >= _LAST_SPREADSHEET_ROW:
        raise Unreadable(Failure.TOO_MANY_ROWS)
    return text.split("\n")


def _rows(written: list[str], delimiter: str) -> Iterator[Line]:
    number = position = 0
    while position < len(written):
        number += 1
        if not says_something(written[position]):
            position += 1
            continue
        cells, lines_taken = _row_at(position, written, delimiter)
        may_be_guarded = lines_taken > 1 or "=" in written[position] or "'" in written[position]
        position += lines_taken
        line = Line(number, list(map(unguard, cells)) if may_be_guarded else cells)
        yield _struck_by_tildes(line) if "~" in written[position - 1] else line


def _struck_by_tildes(line: Line) -> Line:
    """Marks a line whose number stands ~between tildes~, as a messenger copies struck text."""
    whole = NO_DELIMITER.join(line.cells)
    if not any(map(LONG_NUMBER.search, _BETWEEN_TILDES.findall(whole))):
        return line
    cells = _BETWEEN_TILDES.sub(r"\1", whole).split(NO_DELIMITER)
    return Line(line.number, cells, struck=tuple(range(len(cells))))


def _row_at(position: int, written: list[str], delimiter: str) -> tuple[list[str], int]:
    """One row's cells and how many lines it took, so a stray quote swallows nobody below it."""
    if '"' in written[position]:
        ahead = (f"{line}\n" for line in written[position : position + _MAX_LINES_IN_A_ROW])
        reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            pass
    return written[position].split(delimiter), 1
