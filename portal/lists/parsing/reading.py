"""An uploaded file or pasted text, as numbered lines of cells with a person on each."""

from itertools import islice
from typing import NamedTuple
from uuid import UUID

from portal.lists.parsing import errors
from portal.lists.parsing.budget import sheets_in
from portal.lists.parsing.errors import FileTooLarge
from portal.lists.parsing.formats.decoding import decoded
from portal.lists.parsing.formats.delimiters import within_columns
from portal.lists.parsing.formats.detect import text_suffix, workbook_suffix
from portal.lists.parsing.free_text.reader import from_free_text, one_to_a_line, unnumbered
from portal.lists.parsing.lines import (
    MAX_FILE_BYTES,
    MAX_LINES,
    MAX_ROWS,
    Line,
    clipped,
    with_places,
)
from portal.lists.parsing.shapes import find_numbers
from portal.lists.parsing.tables.columns import Layout, guess_layout, people_in
from portal.lists.parsing.tables.header import find_header
from portal.lists.parsing.tables.is_table import is_table
from portal.lists.parsing.tables.phone_column import holds_people

_SHEETS_NAMED = 5


class ParsedList(NamedTuple):
    lines: list[Line]  # people who shared a line have one each, with the same number
    layout: Layout


def read_list(source: bytes | str, company_id: UUID | None = None) -> ParsedList:
    """Reads a file's bytes, or pasted text. Companies take turns at the readers."""
    if (
        len(source if isinstance(source, bytes) else source.encode(errors="replace"))
        > MAX_FILE_BYTES
    ):
        raise FileTooLarge
    if not (isinstance(source, bytes) and (suffix := workbook_suffix(source))):
        source = (decoded(source) if isinstance(source, bytes) else source).removeprefix("\ufeff")
        suffix = text_suffix(source)
    lines = _sheet_of_people(sheets_in(source, suffix, company_id))
    if not lines:
        raise errors.empty()
    if len(lines) > MAX_LINES:
        raise errors.too_many_rows()
    parsed = _of_names_and_phones(lines) if suffix == ".vcf" else _arranged(lines)
    if sum(line.number >= parsed.layout.first_row for line in parsed.lines) > MAX_ROWS:
        people_in(*parsed)  # counts them, and refuses too many
    return parsed


def _arranged(whole: list[Line]) -> ParsedList:
    lines = list(map(clipped, whole))
    if not is_table(lines):
        if people := from_free_text(whole):
            return _of_names_and_phones(_marked_as(whole, people, same_columns=False))
        raise errors.nobody()
    within_columns(whole)
    if find_header(lines) is lines[-1] and not _has_people(lines):
        raise errors.empty()
    lines = unnumbered(lines)
    layout = guess_layout(lines)
    lines = list(islice(one_to_a_line(lines, layout.names, layout.phone), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise errors.too_many_rows()
    return ParsedList(_marked_as(whole, lines, same_columns=True), layout)


def _marked_as(rows: list[Line], lines: list[Line], *, same_columns: bool) -> list[Line]:
    """Gives the lines that were made of a hidden or struck row its marks."""
    marked = {row.number: row for row in rows if row.is_hidden or row.struck}

    def with_marks(line: Line, row: Line, place: int) -> Line:
        is_in_place = (same_columns and not place) or not row.struck
        struck = row.struck if is_in_place else tuple(range(len(line.cells)))
        return line._replace(is_hidden=row.is_hidden, struck=struck)

    return [
        with_marks(line, marked[line.number], place) if line.number in marked else line
        for line, place in with_places(lines)
    ]


def _of_names_and_phones(lines: list[Line]) -> ParsedList:
    names = (0,) if any(line.cells[0] for line in lines) else ()
    return ParsedList(list(map(clipped, lines)), Layout(first_row=1, phone=1, names=names))


def _sheet_of_people(sheets: list[tuple[str, list[Line]]]) -> list[Line]:
    if len(sheets) > 1:
        found = (sheet for sheet in sheets if _has_people(list(map(clipped, sheet[1]))))
        with_people = list(islice(found, _SHEETS_NAMED))
        if len(with_people) > 1:
            raise errors.several_sheets([name for name, _ in with_people])
        sheets = with_people or sheets
    return sheets[0][1] if sheets else []


def _has_people(lines: list[Line]) -> bool:
    if not any(find_numbers(text) for line in lines for text in line.cells if text):
        return False
    if is_table(lines):
        return holds_people(find_header(lines), lines)
    people = from_free_text(lines)
    return holds_people(find_header(lines), lines) or holds_people(find_header(people), people)
