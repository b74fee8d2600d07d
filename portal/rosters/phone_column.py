"""Which column holds the phones to invite, going by titles and by what stands below them."""

from collections.abc import Sequence
from dataclasses import dataclass

from portal.rosters.lines import Line, cell_at, sample_of, width_of
from portal.rosters.shapes import find_numbers, is_mobile
from portal.rosters.titles import PhoneTitle, announces_phones, phone_title

_CELLS_TRIED = 20  # reading a phone is the costly step
_RIVAL_SHARE = 0.25  # a column with fewer mobiles than this share of another's is no rival to it


@dataclass(frozen=True)
class _Evidence:
    index: int
    title: PhoneTitle
    announced: bool
    numbers: int
    mobiles: float

    @property
    def strength(self) -> int:
        # A spoilt "Телефон" beats a sound column of other people's phones.
        if self.title >= PhoneTitle.PHONE and self.announced and self.numbers:
            return 5 if self.mobiles else 4
        if self.title is PhoneTitle.OTHER_NUMBER:
            return 0
        if self.mobiles:
            return 3
        return 2 if self.announced else 1 if self.numbers else 0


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


def holds_people(header: Line, people: Sequence[Line]) -> bool:
    """Looks at every row: a sheet must not be passed over because its phones are few."""
    for index in range(width_of(people)):
        filled = [line for line in people if any(map(str.isdecimal, cell_at(line, index)))]
        column = _weigh(index, header, filled)
        if column.strength > 2 or (column.announced and column.numbers):
            return True
    return False


def _weigh(index: int, header: Line, people: Sequence[Line]) -> _Evidence:
    title = cell_at(header, index)
    cells = [cell_at(line, index) for line in people]
    numbers = [text for text in cells if find_numbers(text.replace(",", ""))]
    tried = numbers[:: len(numbers) // _CELLS_TRIED + 1]
    mobiles = len(numbers) * sum(map(is_mobile, tried)) / len(tried) if tried else 0
    return _Evidence(index, phone_title(title), announces_phones(title), len(numbers), mobiles)
