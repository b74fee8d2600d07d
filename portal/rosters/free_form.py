"""Lists typed like a message: a name and a number on each line, in no one style."""

import re
from collections import Counter

from portal.rosters.header import find_header
from portal.rosters.lines import MAX_CELL_LENGTH, Line, sample_of, width_of
from portal.rosters.shapes import ATTEMPT_DIGITS, PHONE_LABEL, find_numbers, is_bare_number, is_name
from portal.rosters.titles import announces_people, announces_phones, name_parts

_LIST_MARKER = re.compile(
    r"""^(?:
        [•·●○▪■◦‣*>✓✔]+ | [–—-](?=[ ])
        | \[ [\d./:,\ APM]{8,24} \] [ ] [^\d:]{1,60}:  # a copied chat's time and sender
        | [№\#]?[ ]?\d{1,5} (?:
            [.)]{1,2} (?= [ ] | [^\W\d] | \+ | [78]\d{10}\b )
            | [ ,:–—-]+ (?= [^\W\d]{2} | \+ )
            | ,[ ]
        )
    )[ ]*""",
    re.X,
)
_EDGE = " ,;:|/=<>–—-"
_TRAILING_LABELS = re.compile(rf"(?:{PHONE_LABEL} ?){{1,2}}$", re.I)
_SEPARATOR = re.compile(r" ?[,;|] ?")
_REMARK = re.compile(r"[,;|]| [–—-] | (?=\()")
_ALIGNED_SHARE = 0.9


def in_columns(lines: list[Line]) -> list[Line]:
    """A table as it is; anything else as a name, a number and the rest of the line."""
    if paired := _names_above_numbers(lines):
        return paired
    header = find_header(lines)
    if not _is_table(lines, header):
        return [Line(line.number, split_person(line.cells)) for line in lines]
    if header.cells:
        return lines
    return [Line(number, [_unmarked(first), *rest]) for number, (first, *rest) in lines]


def split_person(cells: list[str]) -> list[str]:
    text = _unmarked(", ".join(filter(None, cells)))
    numbers = find_numbers(text) or find_numbers(text, ATTEMPT_DIGITS)
    if not numbers:
        return [text[:MAX_CELL_LENGTH]]
    # Several numbers stay together, to be refused as such and not chosen between.
    start, end = numbers[0][0], numbers[-1][1]
    before, phone, after = text[:start], text[start:end], text[end:]
    if phone.startswith("(") and ")" not in phone:
        phone = phone[1:]
    name = _TRAILING_LABELS.sub("", before.rstrip(_EDGE + "(["))
    name, rest = name.strip(_EDGE + "(["), after.lstrip(_EDGE + ")].").rstrip(_EDGE)
    if not name:
        name, rest = [*_REMARK.split(rest, maxsplit=1), ""][:2]
    parts = [_SEPARATOR.sub(" ", name), phone, rest]
    return [part.strip()[:MAX_CELL_LENGTH] for part in parts[: 3 if rest else 2]]


def _names_above_numbers(lines: list[Line]) -> list[Line]:
    """Only if the whole list alternates, after a title at most: a slip would misname everyone."""
    title = len(lines) % 2
    pairs = list(zip(lines[title::2], lines[title + 1 :: 2], strict=True))
    if len(pairs) < 2 or width_of(lines) > 1 or (title and find_numbers(lines[0].cells[0])):
        return []
    people = lines[:title]
    for above, below in pairs:
        name, phone = _unmarked(above.cells[0]).rstrip(_EDGE), below.cells[0]
        if not (is_name(name) and is_bare_number(phone)):
            return []
        people.append(Line(above.number, [name, phone]))
    return people


def _is_table(lines: list[Line], header: Line) -> bool:
    below = sample_of([line for line in lines if line.number > header.number])
    people = [line.cells for line in below if any(map(find_numbers, line.cells))]
    if not people:
        return width_of(lines) > 1
    if len(header.cells) > 1:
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
            for cells in people
        )
        return aligned > len(people) / 2
    columns = Counter(
        index
        for cells in people
        for index, text in enumerate(cells)
        if is_bare_number(_unmarked(text))
    )
    return max(columns.values(), default=0) >= _ALIGNED_SHARE * len(people)


def _unmarked(text: str) -> str:
    return _LIST_MARKER.sub("", text) or text
