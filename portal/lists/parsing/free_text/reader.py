"""Lists typed like a message, or copied from a chat: people in no one style."""

import re
from collections.abc import Iterable, Iterator, Sequence

from portal.lists.parsing import errors
from portal.lists.parsing.budget import in_time
from portal.lists.parsing.free_text.chats import is_chat, message_in, without_asides
from portal.lists.parsing.free_text.line_of_text import MAX_NUMBERS, Written, people_on
from portal.lists.parsing.free_text.pairing import TextLine, is_a_field, name_line, paired
from portal.lists.parsing.free_text.written_names import says_it_is_anothers, unmarked
from portal.lists.parsing.lines import MAX_CELL_LENGTH, Line, as_text
from portal.lists.parsing.phone_spans import without_other_numbers
from portal.lists.parsing.shapes import find_numbers
from portal.lists.parsing.tables.header import find_header
from portal.lists.parsing.titles import is_caption

MAX_LINE_LENGTH = 500_000  # room for the longest list on one line
MAX_TEXT_LENGTH = 2_000_000

_STARTS_A_MOBILE = re.compile(r"(?<!\d)[78][\W_]{0,3}9\d\d")
_LIKE_A_MOBILE = re.compile(r"(?<!\S)[78]9\d{9}(?![\w@])")  # whatever the word before it says


def from_free_text(lines: Sequence[Line]) -> list[Line]:
    """A line of a name, a phone and a remark for each person."""
    texts = list(map(as_text, lines))
    if any(len(text) > MAX_LINE_LENGTH for text in texts) or sum(map(len, texts)) > MAX_TEXT_LENGTH:
        raise errors.too_much_text()
    in_a_chat = is_chat(texts)
    read, found = [], 0
    for line in _read(in_time(lines), texts, in_a_chat):
        read.append(line)
        if (found := found + len(line.people)) > MAX_NUMBERS:
            raise errors.too_many_rows()
    return [
        Line(line.number, _cells(person))
        for line in paired(read, in_a_chat=in_a_chat)
        for person in line.people or [Written(line.name, "")]
    ]


def split_person(cells: list[str]) -> list[str]:
    """Takes apart a line of a table that was typed in a style of its own."""
    text = ", ".join(filter(None, cells))
    said = message_in(text)
    people = people_on(unmarked(text if said is None else said), in_a_chat=said is not None)
    if len(people) > 1:  # one row cannot be several, but nobody may vanish
        return _cells(Written(people[0].name, text))
    return _cells(people[0] if people else Written(unmarked(text) if said is None else "", ""))


def unnumbered(table: list[Line]) -> list[Line]:
    if find_header(table).cells:
        return table
    return [Line(number, [unmarked(first), *rest]) for number, (first, *rest), *_ in table]


def one_to_a_line(table: list[Line], names: Sequence[int], phone: int | None) -> Iterator[Line]:
    """Gives lines of their own to people written past a table's last title."""
    width = len(find_header(table).cells)
    for number, cells, *_ in in_time(table):
        beyond = people_on(", ".join(filter(None, cells[width:]))) if 1 < width < len(cells) else []
        if not (beyond and names and phone is not None and all(one.name for one in beyond)):
            yield Line(number, cells)
            continue
        yield Line(number, cells[:width])
        for person in beyond:
            own = dict(zip((names[0], phone), _cells(person), strict=False))
            yield Line(number, [own.get(index, "") for index in range(max(own) + 1)])


def _read(lines: Iterable[Line], texts: list[str], in_a_chat: bool) -> Iterator[TextLine]:
    block = last_number = 0
    above: list[str] = []  # the last lines of this block, if they have no number
    for (number, *_), whole in zip(lines, texts, strict=True):
        said = message_in(whole)
        if said is not None or number > last_number + 1:
            block, above = block + 1, []
        last_number, is_spoken = number, in_a_chat or said is not None
        text = unmarked(without_asides(whole if said is None else said))
        is_an_aside = not find_numbers(text) and (
            is_a_field(text[:MAX_CELL_LENGTH]) or _is_a_caption(text)
        )
        if not is_an_aside and (people := people_on(text, in_a_chat=is_spoken)):
            line = TextLine(number, block, people)
            if line.needs_a_name and says_it_is_anothers(" ".join(above), after_a_phone=False):
                line.people = [Written("", " ".join([*above, text]))]  # a signature
            above = []
            yield line
        elif _STARTS_A_MOBILE.search(without_other_numbers(text)) or _LIKE_A_MOBILE.search(text):
            yield TextLine(number, block, [Written("", text)])  # "8 912 ООО 01 01"
        elif in_a_chat or said is None:
            above = [*above[-1:], text[:MAX_CELL_LENGTH]]
            yield name_line(number, block, above[-1])


def _is_a_caption(text: str) -> bool:
    return is_caption(text[:MAX_CELL_LENGTH])


def _cells(person: Written) -> list[str]:
    filled = 3 if person.remark else 2 if person.phone else 1
    return [text.strip()[:MAX_CELL_LENGTH] for text in person[:filled]]
