"""Where in a list the people start, and which columns hold their names and phones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import repeat
from typing import NamedTuple

from portal.core.i18n import gettext
from portal.lists.parsing import errors, titles
from portal.lists.parsing.budget import in_time
from portal.lists.parsing.free_text.chats import message_in
from portal.lists.parsing.free_text.reader import split_person
from portal.lists.parsing.lines import (
    MAX_CELL_LENGTH,
    MAX_ROWS,
    Line,
    as_text,
    cell_at,
    column_name,
    says_something,
    width_of,
    with_places,
)
from portal.lists.parsing.shapes import (
    ATTEMPT_DIGITS,
    find_numbers,
    is_bare_number,
    is_mobile,
    is_name,
)
from portal.lists.parsing.tables.dates import in_one_order
from portal.lists.parsing.tables.header import find_header
from portal.lists.parsing.tables.mobiles import written_mobile
from portal.lists.parsing.tables.name_columns import name_columns, spare_name_columns
from portal.lists.parsing.tables.phone_column import (
    leave_no_choice,
    other_phone_columns,
    phone_columns,
)

_MAX_SHOWN_LENGTH = 40
_MAX_RIVALS_NAMED = 5


@dataclass(frozen=True)
class Layout:
    first_row: int  # as a spreadsheet numbers it; the title and the header lie above
    phone: int | None  # None when unclear
    names: tuple[int, ...]  # joined in this order
    other_phones: tuple[int, ...] = ()  # for a row whose mobile is not in `phone`
    is_phone_chosen: bool = False  # by the manager, so another column's mobile is no rival to it
    spare_names: tuple[int, ...] = ()  # for a row with little or nothing in `names`
    external_id: int | None = None
    office: int | None = None
    role: int | None = None
    email: int | None = None  # these two only in a list of existing staff
    started: int | None = None


class Column(NamedTuple):
    index: int  # type: ignore[assignment]  # hides tuple.index, which nobody needs here
    letter: str
    title: str
    sample: str


class Mark(StrEnum):
    """How the file says that a row is not meant. The values are stored."""

    HIDDEN = "hidden"
    STRUCK = "struck"


class ListedPerson(NamedTuple):
    row: int
    place: int  # among those who share the row, from 0
    name: str
    written_phone: str
    external_id: str
    office: str
    role: str
    mark: Mark | None
    email: str
    started: str


def guess_layout(lines: Sequence[Line]) -> Layout:
    header = find_header(lines)
    below = _from_row(header.number + 1, lines)
    phones = phone_columns(header, below)
    names = name_columns(header, below, phones)
    first_row = next(
        (line.number for line in lines if _starts_the_people(line, header, phones, names)),
        below[0].number if below else header.number + 1,
    )
    phone = phones[0] if len(phones) == 1 or leave_no_choice(below, phones) else None
    return Layout(
        first_row,
        phone,
        names,
        other_phones=other_phones_for(lines, Layout(first_row, phone, names)),
        spare_names=spare_name_columns(header, below, [*names, *phones]),
        external_id=_titled(header, titles.announces_staff_numbers),
        office=_titled(header, titles.announces_offices),
        role=_titled(header, titles.announces_roles),
    )


def other_phones_for(lines: Sequence[Line], layout: Layout) -> tuple[int, ...]:
    if layout.phone is None:
        return ()
    people = _from_row(layout.first_row, lines)
    return other_phone_columns(find_header(lines), people, [layout.phone, *layout.names])


def describe_columns(lines: Sequence[Line], layout: Layout) -> list[Column]:
    """Every column that is not empty."""
    header = find_header(lines)
    people = [line for line in _from_row(layout.first_row, lines) if line != header]
    columns = []
    for index in range(width_of([header, *people])):
        title = cell_at(header, index)
        sample = next(filter(None, (cell_at(line, index) for line in people)), "")
        if title or sample:
            columns.append(Column(index, column_name(index), _short(title), _short(sample)))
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


def people_in(lines: Sequence[Line], layout: Layout) -> list[ListedPerson]:
    """The people in these columns. Refuses more than MAX_ROWS, which depends on the columns."""
    header = find_header(lines)
    rank = titles.phone_title(cell_at(header, layout.phone))
    lesser = [
        index
        for index in layout.other_phones
        if layout.is_phone_chosen
        or ((title := cell_at(header, index)) and titles.phone_title(title) < rank)
    ]
    equals = [index for index in layout.other_phones if index not in lesser]
    details = layout.external_id, layout.office, layout.role, layout.email, layout.started
    people = []
    for line, place in with_places(in_time(_from_row(layout.first_row, lines))):
        phone = written_mobile(
            cell_at(line, layout.phone),
            [cell_at(line, index) for index in equals],
            [cell_at(line, index) for index in lesser],
        )
        if line is not header and (found := _person_on(line, phone, layout, header)):
            name, phone = found[0], found[1] or _offered_mobile(line, header, layout)
            id_, office, role, email, started = map(cell_at, repeat(line), details)
            email, started = email and _unless_a_dash(email), started and _unless_a_dash(started)
            mark = _mark_of(line, phone, layout)
            people.append(
                ListedPerson(
                    line.number, place, name, phone, id_, office, role, mark, email, started
                )
            )
            if len(people) > MAX_ROWS:
                raise errors.too_many_rows()
    if layout.started is None:
        return people
    days = in_one_order([person.started for person in people])
    return [person._replace(started=day) for person, day in zip(people, days, strict=True)]


def for_staff(lines: Sequence[Line], layout: Layout) -> Layout:
    """Adds the columns of e-mails and start dates, unless the manager has chosen either."""
    if layout.email is not None or layout.started is not None:
        return layout
    header = find_header(lines)
    return replace(
        layout,
        email=_titled(header, titles.announces_emails),
        started=_titled(header, titles.announces_start_dates),
    )


def _titled(header: Line, announces: Callable[[str], bool]) -> int | None:
    return next((index for index, title in enumerate(header.cells) if announces(title)), None)


def _unless_a_dash(text: str) -> str:
    return text if says_something(text) and text.lower() not in {"нет", "no", "none", "n/a"} else ""


def _mark_of(line: Line, phone: str, layout: Layout) -> Mark | None:
    """The row's mark, hidden or struck. A strike counts only on the name or the phone."""
    if line.is_hidden:
        return Mark.HIDDEN
    if not line.struck:
        return None
    own = (*layout.names, *layout.spare_names, layout.phone)
    is_struck = any(i in own or (phone and phone in cell_at(line, i)) for i in line.struck)
    return Mark.STRUCK if is_struck else None


def _offered_mobile(line: Line, header: Line, layout: Layout) -> str:
    """For a row with no phone, its mobiles from other columns, as a bad phone to pick from.

    Each keeps its column's title, which says where it is from and stops it from being invited.
    """
    offered = [
        f"{text} «{_short(title)}»?"
        for index, (title, text) in enumerate(zip(header.cells, line.cells, strict=False))
        if index != layout.external_id and title and not titles.announces_phones(title)
        if is_bare_number(text) and titles.may_hide_own_phones(title) and is_mobile(text)
    ]
    return ", ".join(offered)[:MAX_CELL_LENGTH]


def _person_on(line: Line, phone: str, layout: Layout, header: Line) -> tuple[str, str] | None:
    name = _name_in(line, layout.names)
    if " " not in name and (spare := _name_in(line, layout.spare_names)):
        name = spare if not name or name in spare.split() else name
    if titles.is_total(name or phone) and not is_mobile(phone):
        return None
    is_alone = len(line.cells) == 1 and not header.cells and not is_bare_number(phone)
    if not find_numbers(phone):
        if line.cells == header.cells or _is_header(name, phone):
            return None
        if layout.phone is not None and (stray := _stray_person(line, name, phone, header)):
            name, phone = stray
    elif is_alone or (not is_bare_number(phone) and message_in(as_text(line)) is not None):
        name, phone, *_ = *split_person(line.cells), ""
    elif len(line.cells) == 2 and is_mobile(name):  # two numbers, and no name
        name, phone = "", written_mobile(phone, [name], [])
    return (name, phone) if name or phone else None


def _starts_the_people(line: Line, header: Line, phones: list[int], names: tuple[int, ...]) -> bool:
    """Whether it is the first person. In doubt yes: a title shown as a bad row loses nobody."""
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


def _stray_person(line: Line, name: str, phone: str, header: Line) -> list[str] | None:
    """The name and phone on a line typed in another style than the table around it."""
    if find_numbers(name) or (len(line.cells) == 1 and find_numbers(line.cells[0])):
        return [*split_person(line.cells), ""][:2]
    if not is_name(phone):
        return None
    shifted = [  # a town stands in the phone's place, and the phone in the town's
        text
        for index, text in enumerate(line.cells)
        if is_bare_number(text) and not titles.announces_numbers(cell_at(header, index))
    ]
    return [name, ", ".join(shifted)] if shifted else None


def _is_header(name: str, phone: str) -> bool:
    if find_numbers(phone, ATTEMPT_DIGITS) or not titles.announces_phones(phone):
        return False
    return not name or bool(titles.name_parts(name)) or titles.announces_people(name)


def _name_in(line: Line, names: tuple[int, ...]) -> str:
    """The row's name, without a part that a fuller one repeats, or a label such as «Имя:»."""
    parts = [_unlabelled(text) for index in names if (text := cell_at(line, index))]
    if len(parts) > 1:
        words = [set(part.split()) for part in parts]
        parts = [p for p, own in zip(parts, words, strict=True) if not any(own < w for w in words)]
    return " ".join(parts)


def _unlabelled(text: str) -> str:
    label, _, value = text.partition(":")
    return value.strip() if value and titles.name_parts(label) else text


def _from_row(number: int, lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if line.number >= number]


def _short(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN_LENGTH else text[: _MAX_SHOWN_LENGTH - 1] + "…"
