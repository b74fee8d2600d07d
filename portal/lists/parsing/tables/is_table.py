"""Tells a table, whose columns mean something, from text that only happens to have commas."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from statistics import median_low

from portal.lists.parsing.free_text.chats import is_chat, message_in
from portal.lists.parsing.free_text.written_names import unmarked
from portal.lists.parsing.lines import Line, as_text, filled_columns, sample_of
from portal.lists.parsing.shapes import (
    ATTEMPT_DIGITS,
    find_numbers,
    is_bare_number,
    is_full_name,
    is_mobile,
    is_name,
)
from portal.lists.parsing.tables.header import find_header
from portal.lists.parsing.tables.mobiles import mobiles_in
from portal.lists.parsing.titles import announces_people, announces_phones, name_parts

_ALIGNED_SHARE = 0.9
_TOP_LINES = 50
_NUMBERS_TRIED = 20


def is_table(lines: Sequence[Line]) -> bool:
    """Whether to read by columns. Yes for a list with no numbers, with nothing to take apart."""
    header = find_header(lines)
    below = [line for line in lines if line.number > header.number]
    people = [line for line in sample_of(below) if _numbers(line)]
    if not people:
        has_columns = any(len(_filled(line)) > 1 for line in lines)
        return has_columns or not any(find_numbers(as_text(x), ATTEMPT_DIGITS) for x in lines)
    top = [as_text(line) for line in lines[:_TOP_LINES]]
    if len(header.cells) > 1 and message_in(top[0]) is None:
        return _follow_the_header(people, header)
    if is_chat(top) or _are_runs_of_people(people):
        return False
    if all(len(_filled(line)) == 1 for line in people):
        return _is_one_column(lines, header)
    columns = Counter(
        index
        for line in people
        for index, text in enumerate(line.cells)
        if is_bare_number(unmarked(text))
    )
    aligned = sum(count >= _ALIGNED_SHARE * len(people) for count in columns.values())
    if aligned != 1:
        return aligned > 1
    width = median_low(len(line.cells) for line in people) - filled_columns(people)[0]
    if width == 3:  # a remark after the number is no loss either
        return not any(len(cells) > 3 and _alternates(cells) for cells in map(_filled, lines))
    return width > 3 or not _has_an_odd_line(lines)


def _follow_the_header(people: list[Line], header: Line) -> bool:
    titled = {
        index
        for index, title in enumerate(header.cells)
        if announces_phones(title) and not (name_parts(title) or announces_people(title))
    }
    aligned = sum(
        any(
            is_bare_number(text) or (len(cells) > 1 and index in titled and find_numbers(text))
            for index, text in enumerate(cells)
        )
        for _, cells, *_ in people
    )
    return aligned > len(people) / 2


def _has_an_odd_line(lines: Sequence[Line]) -> bool:
    """Whether a line is more than a name and a number. The others lose nothing as text."""
    return any(
        len(_filled(line)) > 2 or not is_bare_number(unmarked(numbers[0])) or len(numbers) > 1
        for line in lines
        if (numbers := _numbers(line))
    )


def _is_one_column(lines: Sequence[Line], header: Line) -> bool:
    """Whether there is a title and a number to a row, so that a row saying "нет" is a bad one."""
    below = [as_text(line) for line in lines if line.number > header.number]
    is_plain = sum(is_bare_number(text) for text in below) >= _ALIGNED_SHARE * len(below)
    return bool(header.cells) and is_plain and all(sum(map(str.isdecimal, t)) < 18 for t in below)


def _are_runs_of_people(people: list[Line]) -> bool:
    """Whether lines hold several people each. A column of managers' phones would repeat itself."""
    rows = [_filled(line) for line in people]
    numbers = [text for line in people for text in _numbers(line)]
    if len(numbers) < 1.5 * len(rows):
        return False
    if len(rows) == 1 and _is_a_run(rows[0]):
        return True
    if all(is_bare_number(text) for cells in rows for text in cells):
        tried = numbers[:_NUMBERS_TRIED]
        return len(rows) == 1 or sum(map(is_mobile, tried)) > len(tried) / 2
    return len(set(numbers)) == len(numbers) and all(
        _alternates(cells) and (len(cells) == 2 or _are_alike(cells)) for cells in rows
    )


def _is_a_run(cells: list[str]) -> bool:
    """Whether the mobiles are several people's. One person's two stand side by side."""
    with_mobiles = (i for i, text in enumerate(cells) if find_numbers(text) and mobiles_in(text))
    places = list(islice(with_mobiles, 3))
    return len(places) > 1 and places[-1] - places[0] > 1


def _alternates(cells: list[str]) -> bool:
    names = [text for text in cells if not find_numbers(text)]
    return names in (cells[::2], cells[1::2]) and not len(cells) % 2


def _are_alike(cells: list[str]) -> bool:
    names = [text for text in cells if not find_numbers(text)]
    return all(map(is_name, names)) and len(set(map(is_full_name, names))) == 1


def _numbers(line: Line) -> list[str]:
    return [text for text in line.cells if text and find_numbers(text)]


def _filled(line: Line) -> list[str]:
    return list(filter(None, line.cells))
