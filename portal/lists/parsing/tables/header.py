"""Finds the row of column titles, if a list has one."""

import re
from collections.abc import Sequence

from portal.lists.parsing import titles
from portal.lists.parsing.lines import Line
from portal.lists.parsing.shapes import ATTEMPT_DIGITS, find_numbers, is_full_name

NO_HEADER = Line(0, [])
_TOP_LINES = 30
_EXAMPLE = re.compile(r"\([^()]*\)$")  # "Телефон (79001234567)"


def find_header(lines: Sequence[Line]) -> Line:
    header, best = NO_HEADER, 0
    numbers_began = False
    for position, line in enumerate(lines[:_TOP_LINES]):
        cells = [
            _EXAMPLE.sub("", text) if titles.announces_phones(text) else text
            for text in line.cells
            if text
        ]
        if any(map(find_numbers, cells)):
            numbers_began = True
            continue
        score = _score(line)
        if score == 1 and _is_a_sentence(line):
            continue
        in_doubt = numbers_began or any(find_numbers(text, ATTEMPT_DIGITS) for text in cells)
        if score < (2 if in_doubt else 1):
            continue
        # An equal just above was a title or a row of groups; further up, this line repeats it.
        if score > best or (score == best and lines[position - 1] is header):
            header, best = line, score
    return header


def _is_a_sentence(line: Line) -> bool:
    """Whether it is prose: «Телефоны агентов, офис Центральный:» has a comma, and no columns."""
    first, *others = [text for text in line.cells if text]
    if not (" " in first or others) or not any(map(titles.is_caption, [first, *others])):
        return False
    runs_on = all(text[0].islower() for text in others) and not first[0].islower()
    is_about_phones = " " in first and titles.is_caption(first) and titles.announces_phones(first)
    return runs_on or is_about_phones or line.cells[-1].endswith(":")


def _score(line: Line) -> int:
    """How many of its cells are titles of a phone or a name."""
    cells = [text for text in line.cells if text]
    has_phone_title = any(map(titles.announces_phones, cells))
    others = [
        text
        for text in cells
        if not titles.announces_phones(text)
        and not titles.name_parts(text)
        and not (has_phone_title and titles.announces_people(text))
    ]
    score = len(cells) - len(others)
    is_a_person = any(is_full_name(t) and not titles.announces_other_text(t) for t in others)
    return 0 if score == 1 and is_a_person else score
