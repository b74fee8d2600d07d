"""What any format's reader yields, tidied and held to one size."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, compress, count

from portal.core.sandbox.limits import Failure, Unreadable
from portal.lists.parsing import titles
from portal.lists.parsing.formats.csv_text import DELIMITERS, text_sheets
from portal.lists.parsing.lines import LONG_NUMBER, MAX_LINES, Line, Sheet, sample_of, tidy_lines

MAX_CHARACTERS = 10_000_000
MAX_CELLS = 3_000_000  # empty ones too
MAX_FILLED_CELLS = 250_000
MAX_LINES_IN_ALL = 3 * MAX_LINES

_TITLE_LINES = 5
_LONGEST_TITLE = 100
_WORTH_KEEPING = (titles.is_of_use, titles.announces_emails, titles.announces_start_dates)


def text_reader(text: str, suffix: str) -> Iterator[Sheet]:
    """The sheets in text. Imports one reader only, since the sandbox pays for each at its start."""
    if suffix in DELIMITERS:
        return text_sheets(text, suffix)
    if suffix == ".vcf":
        from portal.lists.parsing.formats.vcard import card_sheets

        return card_sheets(text)
    from portal.lists.parsing.formats.markup import html_sheets, spreadsheet_ml_sheets

    return html_sheets(text) if suffix == ".html" else spreadsheet_ml_sheets(text)


def tidy_sheets(sheets: Iterable[Sheet]) -> list[tuple[str, list[Line]]]:
    """Tidies the sheets within the limits. Long cells stay whole: one may hold a hundred phones."""
    spent = Counter[str]()

    def counted(rows: Iterable[Line]) -> Iterator[Line]:
        for row in rows:
            spent["cells"] += len(row.cells)
            spent["characters"] += sum(map(len, row.cells))
            if spent["cells"] > MAX_CELLS or spent["characters"] > MAX_CHARACTERS:
                raise Unreadable(Failure.TOO_LARGE)
            yield row

    tidied = []
    for name, rows in sheets:
        if lines := tidy_lines(counted(rows), longest=None):
            tidied.append((name, _narrowed(lines)))
            spent["lines"] += len(lines)
            if spent["lines"] > MAX_LINES_IN_ALL:
                raise Unreadable(Failure.TOO_LARGE)
    return tidied


def _narrowed(lines: list[Line]) -> list[Line]:
    """Drops the columns least likely to matter from a table that is both long and wide."""
    if sum(len(cells) - cells.count("") for _, cells, *_ in lines) <= MAX_FILLED_CELLS:
        return lines
    filled = Counter(chain.from_iterable(compress(count(), line.cells) for line in lines))
    titled = {
        index
        for line in lines[:_TITLE_LINES]
        for index, text in enumerate(line.cells[:1000])
        if text and any(announces(text[:_LONGEST_TITLE]) for announces in _WORTH_KEEPING)
    }
    numbered = {
        index
        for line in sample_of(lines)
        for index, text in enumerate(line.cells)
        if LONG_NUMBER.search(text)
    }
    room, kept = MAX_FILLED_CELLS, set()
    for index in sorted(filled, key=lambda i: (i not in titled, i not in numbered, i)):
        if (room := room - filled[index]) < 0:
            break
        kept.add(index)
    width = max(kept) + 1
    narrow = (
        line._replace(cells=[t if i in kept else "" for i, t in enumerate(line.cells[:width])])
        for line in lines
    )
    return tidy_lines(narrow, longest=None)
