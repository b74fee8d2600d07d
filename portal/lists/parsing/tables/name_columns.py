"""Which columns make up a person's name."""

import re
from collections.abc import Callable, Sequence

from portal.lists.parsing import titles
from portal.lists.parsing.damaged_names import is_damaged
from portal.lists.parsing.lines import Line, cell_at, filled_columns, sample_of
from portal.lists.parsing.shapes import is_full_name, is_name
from portal.lists.parsing.titles import NamePart

_SURNAME = re.compile(
    r"\w(?:[оеё]ва?|[иы]на?|[сц]к(?:ий|ая)|ко|[ую]к|ян|дзе|швили|[oe]va?|ina?|sky|ko)\b", re.I
)
_PATRONYMIC = re.compile(r"(?:ич|вна|чна|оглы|кызы|ich|vna)$", re.I)
_WORD = re.compile(r"[^\W\d_]{2}")


def name_columns(header: Line, people: Sequence[Line], phones: list[int]) -> tuple[int, ...]:
    filled = [index for index in filled_columns(people) if index not in phones]
    if titled := _by_titles(header, filled):
        return titled
    is_announced = any(titles.announces_people(cell_at(header, index)) for index in filled)
    empty = _by_titles(header, [i for i in range(len(header.cells)) if i not in phones])
    return empty if empty and not is_announced else _by_content(header, sample_of(people), phones)


def spare_name_columns(header: Line, people: Sequence[Line], used: list[int]) -> tuple[int, ...]:
    """The name's other columns: a CRM has it both whole and in parts, and may fill either."""
    filled = [index for index in filled_columns(people) if index not in used]
    whole = [index for index in filled if titles.announces_name_as_shown(cell_at(header, index))]
    return (whole[0],) if whole else _by_titles(header, filled)


def has_a_surname(text: str) -> bool:
    return bool(_SURNAME.search(text))


def is_patronymic(text: str) -> bool:
    return bool(_PATRONYMIC.search(text))


def _by_titles(header: Line, columns: list[int]) -> tuple[int, ...]:
    """The name's columns by their titles, surname first, so that one list always reads the same."""
    parts = {index: titles.name_parts(cell_at(header, index)) for index in columns}

    apart = {part for own in parts.values() if len(own) == 1 for part in own}

    def preference(index: int) -> tuple[bool, int, bool]:
        is_spare = len(parts[index]) == 2 and parts[index] <= apart  # Bitrix24's «Имя, Фамилия»
        is_as_shown = titles.announces_name_as_shown(cell_at(header, index))  # a bare "Name"
        return is_spare, -len(parts[index]), is_as_shown

    chosen: list[int] = []
    covered: set[NamePart] = set()
    for index in sorted(parts, key=preference):
        if parts[index] and covered.isdisjoint(parts[index]):
            chosen.append(index)
            covered |= parts[index]
    return tuple(sorted(chosen, key=lambda index: min(parts[index])))


def _by_content(header: Line, sample: Sequence[Line], phones: list[int]) -> tuple[int, ...]:
    columns = {
        index: words
        for index in filled_columns(sample)
        if index not in phones and not titles.announces_other_text(cell_at(header, index))
        if (words := [text for line in sample if _is_words(text := cell_at(line, index))])
    }
    if not columns:
        return ()
    announced = [index for index in columns if titles.announces_people(cell_at(header, index))]
    best = max(announced or columns, key=lambda index: _likeness(columns[index]))
    if announced or not _single_names(columns[best]):
        return (best,)

    def neighbour(index: int) -> list[str]:
        words = columns.get(index, [])
        return words if _single_names(words) else []

    # A surname alone: look beside it for first names, which vary as a city or a role does not.
    for first in (best + 1, best - 1):
        words = neighbour(first)
        if len(set(words)) > min(len(columns[best]) / 2, 5) and not _mostly(is_patronymic, words):
            for last in (first + 1, max(first, best) + 1):
                if last != best and _mostly(is_patronymic, neighbour(last)):
                    return (best, first, last)
            return (min(best, first), max(best, first))
    return (best,)


def _likeness(words: list[str]) -> float:
    """How like names a column is. Each value counts once, since names differ from row to row."""
    return sum(
        0.1 + is_name(text) * (1 + is_full_name(text) + has_a_surname(text)) for text in set(words)
    )


def _is_words(text: str) -> bool:
    return bool(_WORD.search(text) or is_damaged(text)) and "@" not in text and "://" not in text


def _single_names(words: list[str]) -> bool:
    return _mostly(lambda text: is_name(text) and " " not in text, words)


def _mostly(holds: Callable[[str], bool], words: list[str]) -> bool:
    return sum(map(holds, words)) > len(words) / 2
