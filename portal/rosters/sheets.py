"""What any format's reader yields, tidied and held to one size."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, compress, count

from portal.rosters import titles
from portal.rosters.lines import (
    LONG_NUMBER,
    MAX_LINES,
    Failure,
    Line,
    Sheet,
    Unreadable,
    sample_of,
    tidy_lines,
)
from portal.rosters.splitting import DELIMITERS, text_sheets

MAX_CHARACTERS = 10_000_000
MAX_CELLS = 3_000_000  # empty ones too
MAX_FILLED_CELLS = 250_000
MAX_LINES_IN_ALL = 3 * MAX_LINES

_TITLE_LINES = 5
_LONGEST_TITLE = 100


def text_reader(text: str, suffix: str) -> Iterator[Sheet]:
    """Imports only the reader that is needed, since the unpacker pays for each at every start."""
    if suffix in DELIMITERS:
        return text_sheets(text, suffix)
    if suffix == ".vcf":
        from portal.rosters.cards import card_sheets

        return card_sheets(text)
    from portal.rosters.markup import html_sheets, spreadsheet_ml_sheets

    return html_sheets(text) if suffix == ".html" else spreadsheet_ml_sheets(text)


def tidy_sheets(sheets: Iterable[Sheet]) -> list[tuple[str, list[Line]]]:
    """Long cells stay whole: one may turn out to be a line of a hundred phones."""
    spent = Counter[str]()

    def counted(rows: Iterable[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
        for number, cells in rows:
            spent["cells"] += len(cells)
            spent["characters"] += sum(map(len, cells))
            if spent["cells"] > MAX_CELLS or spent["characters"] > MAX_CHARACTERS:
                raise Unreadable(Failure.TOO_LARGE)
            yield number, cells

    tidied = []
    for name, rows in sheets:
        if lines := tidy_lines(counted(rows), longest=None):
            tidied.append((name, _narrowed(lines)))
            spent["lines"] += len(lines)
            if spent["lines"] > MAX_LINES_IN_ALL:
                raise Unreadable(Failure.TOO_LARGE)
    return tidied


def _narrowed(lines: list[Line]) -> list[Line]:
    """A table that is both long and wide loses the columns that are least likely to matter."""
    if sum(len(cells) - cells.count("") for _, cells in lines) <= MAX_FILLED_CELLS:
        return lines
    filled = Counter(chain.from_iterable(compress(count(), cells) for _, cells in lines))
    titled = {
        index
        for _, cells in lines[:_TITLE_LINES]
        for index, text in enumerate(cells[:1000])
        if text and titles.is_of_use(text[:_LONGEST_TITLE])
    }
    numbered = {
        index
        for _, cells in sample_of(lines)
        for index, text in enumerate(cells)
        if LONG_NUMBER.search(text)
    }
    room, kept = MAX_FILLED_CELLS, set()
    for index in sorted(filled, key=lambda i: (i not in titled, i not in numbered, i)):
        if (room := room - filled[index]) < 0:
            break
        kept.add(index)
    width = max(kept) + 1
    narrow = (
        (n, [t if i in kept else "" for i, t in enumerate(cells[:width])]) for n, cells in lines
    )
    return tidy_lines(narrow, longest=None)
