"""Where in a list the people start, and which columns hold their names and phones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xlsxwriter.utility import xl_col_to_name

from portal.core.i18n import gettext
from portal.rosters import errors, titles
from portal.rosters.free_form import split_person
from portal.rosters.header import find_header
from portal.rosters.lines import MAX_ROWS, Line, cell_at, width_of
from portal.rosters.name_columns import name_columns
from portal.rosters.phone_column import phone_columns
from portal.rosters.shapes import ATTEMPT_DIGITS, find_numbers, is_bare_number, is_mobile, is_name

_MAX_SHOWN_LENGTH = 40
_MAX_RIVALS_NAMED = 5


@dataclass(frozen=True)
class Layout:
    first_row: int  # as a spreadsheet numbers it; the title and the header lie above
    phone: int | None  # None when unclear
    names: tuple[int, ...]  # joined in this order


class Column(NamedTuple):
    index: int  # type: ignore[assignment]  # hides tuple.index, which nobody needs here
    letter: str
    title: str
    sample: str


class Candidate(NamedTuple):
    row: int
    name: str
    written_phone: str


def guess_layout(lines: Sequence[Line]) -> Layout:
    header = find_header(lines)
    below = _from_row(header.number + 1, lines)
    phones = phone_columns(header, below)
    names = name_columns(header, below, phones)
    first_row = next(
        (line.number for line in lines if _starts_the_people(line, header, phones, names)),
        below[0].number if below else header.number + 1,
    )
    return Layout(first_row, phones[0] if len(phones) == 1 else None, names)


def describe_columns(lines: Sequence[Line], layout: Layout) -> list[Column]:
    """Every column that is not empty."""
    header = find_header(lines)
    people = [line for line in _from_row(layout.first_row, lines) if line != header]
    columns = []
    for index in range(width_of([header, *people])):
        title = cell_at(header, index)
        sample = next(filter(None, (cell_at(line, index) for line in people)), "")
        if title or sample:
            columns.append(Column(index, xl_col_to_name(index), _short(title), _short(sample)))
    return columns


def why_unclear(lines: Sequence[Line], layout: Layout) -> str:
    header = find_header(lines)
    rivals = phone_columns(header, _from_row(header.number + 1, lines))
    if len(rivals) < 2:
        return gettext("No column holds phone numbers. Add one, with a mobile number on each row")
    named = [
        f"{column.letter} ({column.title or column.sample})"
        for column in describe_columns(lines, layout)
        if column.index in rivals[:_MAX_RIVALS_NAMED]
    ]
    return gettext(
        "Several columns hold phone numbers: %(columns)s. Choose one, or remove the others",
        columns=", ".join(named + ["…"] * (len(rivals) > _MAX_RIVALS_NAMED)),
    )


def candidates(lines: Sequence[Line], layout: Layout) -> list[Candidate]:
    """Refuses more than MAX_ROWS: how many people there are depends on the columns chosen."""
    header = find_header(lines)
    people = []
    for line in _from_row(layout.first_row, lines):
        name, phone = _name_in(line, layout.names), cell_at(line, layout.phone)
        if titles.is_total(name or phone) and not is_mobile(phone):
            continue
        if not find_numbers(phone):
            if line.cells == header.cells or _is_header(name, phone):
                continue
            if layout.phone is not None and (stray := _stray_person(line, name)):
                name, phone = stray
        elif len(line.cells) == 1 and not header.cells and not is_bare_number(phone):
            name, phone, *_ = split_person(line.cells)
        if (name or phone) and line is not header:
            people.append(Candidate(line.number, name, phone))
    if len(people) > MAX_ROWS:
        raise errors.too_many_rows()
    return people


def _starts_the_people(line: Line, header: Line, phones: list[int], names: tuple[int, ...]) -> bool:
    """In doubt yes: a title shown as a bad row does less harm than a person left out."""
    if header.cells and line.number >= header.number:
        return line.number > header.number
    name = _name_in(line, names)
    written = [text for index in phones if (text := cell_at(line, index))]
    if header.cells:
        return any(map(is_bare_number, written)) and not titles.is_caption(line.cells[0])
    if any(find_numbers(text, ATTEMPT_DIGITS) for text in line.cells):
        return True
    if titles.is_caption(name or line.cells[0]):
        return False
    if any(map(str.isdecimal, "".join(written))):
        return True
    if written:
        return bool(name) and not titles.is_caption(written[0])
    return is_name(name.rstrip("0123456789+-() "))


def _stray_person(line: Line, name: str) -> list[str] | None:
    """A line typed in another style than the table around it."""
    cells = [text for text in line.cells if text]
    if len(cells) <= 2 and find_numbers(name):
        return split_person(cells)[:2]
    if len(line.cells) == 1 and find_numbers(cells[0]):
        return split_person(cells)[:2]
    return None


def _is_header(name: str, phone: str) -> bool:
    if find_numbers(phone, ATTEMPT_DIGITS) or not titles.announces_phones(phone):
        return False
    return not name or bool(titles.name_parts(name)) or titles.announces_people(name)


def _name_in(line: Line, names: tuple[int, ...]) -> str:
    return " ".join(filter(None, (cell_at(line, index) for index in names)))


def _from_row(number: int, lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if line.number >= number]


def _short(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN_LENGTH else text[: _MAX_SHOWN_LENGTH - 1] + "…"
