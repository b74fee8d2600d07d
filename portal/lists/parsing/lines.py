"""What every kind of file is read into, and how much of it the portal takes."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, groupby
from string import ascii_uppercase
from typing import NamedTuple

from portal.core.text import has_invisible, one_line

MAX_ROWS = 10_000
MAX_FILE_BYTES = 5 * 1024 * 1024
MAX_LINES = 2 * MAX_ROWS + 100  # reading stops here; not every line is a person
MAX_COLUMNS = 256
MAX_CELL_LENGTH = 500  # far beyond any name or phone, so only long comments are cut

LONG_NUMBER = re.compile(r"\d(?:[ ().-]{0,2}\d){8}")  # may be a phone; quick, for the readers

_SAMPLE_SIZE = 200
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class Line(NamedTuple):
    """A row of a file. Stored as a JSON array, so a new field goes last and has a default."""

    number: int  # the row that a spreadsheet shows
    cells: list[str]
    is_hidden: bool = False  # by a filter, or by hand
    struck: Sequence[int] = ()  # the columns that are struck through


Sheet = tuple[str, Iterable[Line]]  # what a format's reader yields


def tidy_lines(rows: Iterable[Line], longest: int | None = MAX_CELL_LENGTH) -> list[Line]:
    """Cleans the cells, and drops empty rows and rules like "-----". Stops past MAX_LINES."""
    lines = []
    for number, written, is_hidden, struck in rows:
        if says_something("".join(written)):
            cells = list(map(str.strip, written))
            cells = _tidy([text[:longest] for text in cells] if longest else cells)
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                lines.append(Line(number, cells, is_hidden, struck))
            if len(lines) > MAX_LINES:
                break
    return lines


def tidy_cell(text: str) -> str:
    return _printable(text.strip()[:MAX_CELL_LENGTH])


def says_something(text: str) -> bool:
    return bool(_LETTER_OR_DIGIT.search(text))


def clipped(line: Line) -> Line:
    if len(line.cells) <= MAX_COLUMNS and max(map(len, line.cells)) <= MAX_CELL_LENGTH:
        return line
    cells = [text[:MAX_CELL_LENGTH].rstrip() for text in line.cells[:MAX_COLUMNS]]
    return line._replace(cells=cells)


def as_text(line: Line) -> str:
    return ", ".join(filter(None, line.cells))


def cell_at(line: Line, index: int | None) -> str:
    return line.cells[index] if index is not None and 0 <= index < len(line.cells) else ""


def column_name(index: int) -> str:
    """As a spreadsheet shows it: A to Z, then AA."""
    before, letter = divmod(index, len(ascii_uppercase))
    return (column_name(before - 1) if before else "") + ascii_uppercase[letter]


def width_of(lines: Sequence[Line]) -> int:
    return max((len(line.cells) for line in lines), default=0)


def with_places(lines: Iterable[Line]) -> Iterator[tuple[Line, int]]:
    """Counts, from 0, the lines that were made of one row."""
    for _, together in groupby(lines, key=lambda line: line.number):
        yield from zip(together, count(), strict=False)


def filled_columns(lines: Sequence[Line]) -> list[int]:
    return sorted({index for line in lines for index in compress(count(), line.cells)})


def sample_of(lines: Sequence[Line]) -> Sequence[Line]:
    """Some lines from all over the list, whose top may be unlike the rest."""
    return lines[:: len(lines) // _SAMPLE_SIZE + 1]


def _tidy(cells: list[str]) -> list[str]:
    whole = " ".join(cells)
    if whole.isprintable() and not has_invisible(whole) and unicodedata.is_normalized("NFC", whole):
        return [text and " ".join(text.split()) for text in cells] if "  " in whole else cells
    return [text and _printable(text) for text in cells]


def _printable(text: str) -> str:
    return one_line(_UNPRINTABLE.sub(" ", text))
