"""What every kind of file is read into, and how much of it the portal takes."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from portal.core.text import has_invisible, one_line

MAX_ROWS = 10_000
MAX_FILE_BYTES = 5 * 1024 * 1024
MAX_LINES = 2 * MAX_ROWS + 100  # reading stops here; not every line is a person
MAX_COLUMNS = 256
MAX_CELL_LENGTH = 500  # far beyond any name or phone, so only long comments are cut

_SAMPLE_SIZE = 200
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class Line(NamedTuple):
    number: int  # the row that a spreadsheet shows
    cells: list[str]


def tidy_lines(rows: Iterable[tuple[int, list[str]]]) -> list[Line]:
    """Without empty rows and rules like "-----". Stops one line past MAX_LINES."""
    lines = []
    for number, written in rows:
        if _LETTER_OR_DIGIT.search("".join(written)):
            cells = _tidy([text.strip()[:MAX_CELL_LENGTH] for text in written])
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                lines.append(Line(number, cells))
            if len(lines) > MAX_LINES:
                break
    return lines


def tidy_cell(text: str) -> str:
    return one_line(_UNPRINTABLE.sub(" ", text.strip()[:MAX_CELL_LENGTH]))


def cell_at(line: Line, index: int | None) -> str:
    return line.cells[index] if index is not None and 0 <= index < len(line.cells) else ""


def width_of(lines: Sequence[Line]) -> int:
    return max((len(line.cells) for line in lines), default=0)


def sample_of(lines: Sequence[Line]) -> Sequence[Line]:
    """Spread over the whole list, whose top may be unlike the rest."""
    return lines[:: len(lines) // _SAMPLE_SIZE + 1]


def _tidy(cells: list[str]) -> list[str]:
    whole = " ".join(cells)
    if whole.isprintable() and not has_invisible(whole) and unicodedata.is_normalized("NFC", whole):
        return [" ".join(text.split()) for text in cells]  # usual, and much faster
    return [text and tidy_cell(text) for text in cells]
