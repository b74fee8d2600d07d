"""Which column holds the phones to invite, going by titles and by what stands below them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from portal.lists.parsing.lines import Line, cell_at, filled_columns, sample_of, width_of
from portal.lists.parsing.shapes import find_numbers, is_bare_number, is_mobile
from portal.lists.parsing.tables.mobiles import mobiles_in
from portal.lists.parsing.titles import (
    PhoneTitle,
    announces_other_text,
    announces_own_phones,
    announces_phones,
    may_hide_own_phones,
    phone_title,
)

_THOUSANDS_COMMA = re.compile(r",(?=\d{3}\b)")
_CELLS_TRIED = 20  # reading a phone is the costly step
_MOST_OTHER_COLUMNS = 8
_RIVAL_SHARE = 0.25  # a column with fewer mobiles than this share of another's is no rival to it


class _Strength(IntEnum):
    NONE = 0
    NUMBERS = 1
    TITLE = 2
    MOBILES = 3
    TITLED_NUMBERS = 4  # a spoilt "Телефон" beats a sound column of other people's phones
    TITLED_MOBILES = 5


@dataclass(frozen=True)
class _Evidence:
    index: int
    title: PhoneTitle
    announced: bool
    numbers: int
    mobiles: float

    @property
    def strength(self) -> _Strength:
        if self.title >= PhoneTitle.PHONE and self.announced and self.numbers:
            return _Strength.TITLED_MOBILES if self.mobiles else _Strength.TITLED_NUMBERS
        if self.title is PhoneTitle.OTHER_NUMBER:
            return _Strength.NONE
        if self.mobiles:
            return _Strength.MOBILES
        if self.announced:
            return _Strength.TITLE
        return _Strength.NUMBERS if self.numbers else _Strength.NONE


def phone_columns(header: Line, people: Sequence[Line]) -> list[int]:
    """The likeliest column, or several if there is nothing to choose by."""
    sample = sample_of(people)
    columns = [_weigh(index, header, sample) for index in range(width_of([header, *sample]))]
    columns = [column for column in columns if column.strength]
    if not columns:
        return []
    strongest = max(column.strength for column in columns)
    columns = [column for column in columns if column.strength == strongest]
    most = max(column.mobiles for column in columns)
    columns = [column for column in columns if column.mobiles >= _RIVAL_SHARE * most]
    best_title = max(column.title for column in columns)
    return [column.index for column in columns if column.title is best_title]


def other_phone_columns(header: Line, people: Sequence[Line], used: list[int]) -> tuple[int, ...]:
    """Where else a person's own mobile may stand. The first of `used` is the phone column."""
    others = []
    for index in filled_columns(people):
        title = cell_at(header, index)
        if index not in used and (not title or announces_own_phones(title)):
            column = _weigh(index, header, people)
            if column.numbers and (title or column.mobiles or column.numbers < len(people) / 2):
                others.append(index)
        elif index not in used and _fills_the_gaps(title, index, used[0], people):
            others.append(index)
    return tuple(others[:_MOST_OTHER_COLUMNS])


def _fills_the_gaps(title: str, index: int, main: int, people: Sequence[Line]) -> bool:
    """Whether a column of unknown meaning has mobiles, and only where the phone column has none.

    Other people's phones would also stand beside a row's own.
    """
    if not may_hide_own_phones(title) or announces_other_text(title):
        return False
    filled = [line for line in people if cell_at(line, index)]
    tried = [
        (cell_at(x, index), cell_at(x, main)) for x in filled[:: len(filled) // _CELLS_TRIED + 1]
    ]
    mobiles = [(text, own) for text, own in tried if is_bare_number(text) and is_mobile(text)]
    return 2 * len(mobiles) > len(tried) and all(
        mobiles_in(own).keys() <= mobiles_in(text).keys() for text, own in mobiles
    )


def leave_no_choice(people: Sequence[Line], rivals: list[int]) -> bool:
    """Whether most rows have a mobile in only one of these columns, and so leave no choice."""
    tried = people[:: len(people) // _CELLS_TRIED + 1]
    counts = [len({t for i in rivals if is_mobile(t := cell_at(line, i))}) for line in tried]
    return 0 < counts.count(1) >= sum(count > 1 for count in counts)


def holds_people(header: Line, people: Sequence[Line]) -> bool:
    """Whether any column holds phones. Every row counts, so a sheet with few is not passed over."""
    for index in filled_columns(people):
        column = _weigh(index, header, people)
        if column.strength >= _Strength.MOBILES or (column.announced and column.numbers):
            return True
    return False


def _weigh(index: int, header: Line, people: Sequence[Line]) -> _Evidence:
    title = cell_at(header, index)
    cells = [cell_at(line, index) for line in people]
    numbers = [text for text in cells if text and find_numbers(_THOUSANDS_COMMA.sub("", text))]
    tried = numbers[:: len(numbers) // _CELLS_TRIED + 1]
    mobiles = len(numbers) * sum(map(is_mobile, tried)) / len(tried) if tried else 0
    return _Evidence(index, phone_title(title), announces_phones(title), len(numbers), mobiles)
