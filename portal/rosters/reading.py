"""An uploaded file or pasted text, as numbered lines of cells with a person on each."""

from itertools import islice
from typing import NamedTuple
from uuid import UUID

from portal.rosters import errors
from portal.rosters.budget import sheets_in
from portal.rosters.columns import Layout, guess_layout, people_in
from portal.rosters.decoding import decoded
from portal.rosters.delimited import within_columns
from portal.rosters.errors import FileTooLarge
from portal.rosters.formats import text_suffix, workbook_suffix
from portal.rosters.free_form import from_free_text, one_to_a_line, unnumbered
from portal.rosters.header import find_header
from portal.rosters.lines import MAX_FILE_BYTES, MAX_LINES, MAX_ROWS, Line, clipped
from portal.rosters.phone_column import holds_people
from portal.rosters.shapes import find_numbers
from portal.rosters.tables import is_table

__all__ = [
    "MAX_FILE_BYTES",
    "MAX_ROWS",
    "FileTooLarge",
    "Line",
    "Roster",
    "read_file",
    "read_roster",
    "read_text",
]

_SHEETS_NAMED = 5


class Roster(NamedTuple):
    lines: list[Line]  # people who shared a line have one each, with the same number
    layout: Layout


def read_roster(source: bytes | str, company_id: UUID | None = None) -> Roster:
    """A file's bytes, or pasted text. Companies take turns at the readers."""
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
    roster = _of_names_and_phones(lines) if suffix == ".vcf" else _arranged(lines)
    if sum(line.number >= roster.layout.first_row for line in roster.lines) > MAX_ROWS:
        people_in(*roster)  # counts them, and refuses too many
    return roster


def read_file(data: bytes) -> list[Line]:
    return read_roster(data).lines


def read_text(text: str) -> list[Line]:
    return read_roster(text).lines


def _arranged(whole: list[Line]) -> Roster:
    lines = list(map(clipped, whole))
    if not is_table(lines):
        if people := from_free_text(whole):
            return _of_names_and_phones(people)
        raise errors.nobody()
    within_columns(whole)
    if find_header(lines) is lines[-1] and not _has_people(lines):
        raise errors.empty()
    lines = unnumbered(lines)
    layout = guess_layout(lines)
    lines = list(islice(one_to_a_line(lines, layout.names, layout.phone), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise errors.too_many_rows()
    return Roster(lines, layout)


def _of_names_and_phones(lines: list[Line]) -> Roster:
    names = (0,) if any(line.cells[0] for line in lines) else ()
    return Roster(list(map(clipped, lines)), Layout(first_row=1, phone=1, names=names))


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
