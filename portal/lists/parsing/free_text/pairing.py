"""Names that stand on lines of their own, above or below their phones."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from statistics import median_low

from portal.lists.parsing import titles
from portal.lists.parsing.damaged_names import is_damaged
from portal.lists.parsing.free_text.line_of_text import Written
from portal.lists.parsing.free_text.written_names import EDGE, is_chatter
from portal.lists.parsing.shapes import is_full_name, is_name

_FIELD = re.compile(r"(?P<label>[^:\d]{1,40}?)(?::| [–—-]) ?(?P<value>\S.*)")
_NO_NAME = re.compile(r"[\d!?@/]")
_MOST_WORDS = 5
_DISTANCES = (-1, 1, -2, 2, -3)  # in lines from the phone; of equals the first is taken


class Likeness(IntEnum):
    NONE = 0
    WORDS = 1
    NAME = 2
    FULL_NAME = 3
    LABELLED = 4


@dataclass
class TextLine:
    number: int
    block: int  # a message, or what lies between empty lines
    people: list[Written] = field(default_factory=list)
    name: str = ""  # if it has no people
    likeness: Likeness = Likeness.NONE
    parts: set[titles.NamePart] = field(default_factory=set)
    is_a_heading: bool = False  # it ends with a colon

    @property
    def needs_a_name(self) -> bool:
        return len(self.people) == 1 and not self.people[0].name


def is_a_field(text: str) -> bool:
    """Whether it is like "Город: Тверь", and not about a phone."""
    found = _FIELD.fullmatch(text)
    return bool(found and titles.announces_other_text(found["label"]))


def name_line(number: int, block: int, text: str) -> TextLine:
    found = _FIELD.fullmatch(text)
    if found and (parts := titles.name_parts(found["label"])):
        return TextLine(number, block, [], found["value"].rstrip(EDGE), Likeness.LABELLED, parts)
    name = text.rstrip(EDGE).split(",")[0]
    is_a_title = titles.is_caption(name) or titles.is_of_use(name) or titles.is_total(name)
    has_signs = _NO_NAME.search(name) and not (is_name(name) and is_damaged(name))
    is_a_sentence = is_chatter(name) or has_signs or name.count(" ") >= _MOST_WORDS
    if is_a_title or is_a_sentence or ":" in name or not any(map(str.isalpha, name)):
        return TextLine(number, block)
    likeness = Likeness(1 + is_name(name) + is_full_name(name))
    return TextLine(number, block, [], name, likeness, is_a_heading=text.endswith(":"))


def paired(lines: Sequence[TextLine], *, in_a_chat: bool) -> list[TextLine]:
    """Gives names to phones. A name that is left over stays, as a person with no phone."""
    headings = [line.name for line in lines if line.is_a_heading]
    if len(set(headings)) < len(headings):  # they are a chat's senders
        lines = [line for line in lines if not line.is_a_heading]
    lines = _with_parts_joined([line for line in lines if line.people or line.likeness])
    pairs = _within_blocks(lines)
    least = Likeness.FULL_NAME if in_a_chat else Likeness.WORDS  # «Отлично» is a message too
    taken = {*pairs, *pairs.values()}
    rest = [i for i, x in enumerate(lines) if x.people or (x.likeness >= least and i not in taken)]
    apart = _at_one_distance([lines[i] for i in rest], [i in taken for i in rest], in_a_chat)
    pairs |= {rest[phone]: rest[name] for phone, name in apart.items()}
    for phone, name in pairs.items():
        lines[phone].people = [lines[phone].people[0]._replace(name=lines[name].name)]
        lines[phone].number = min(lines[phone].number, lines[name].number)
    used = set(pairs.values())
    usual = median_low([lines[index].likeness for index in used] or [Likeness.WORDS])
    shown = Likeness.LABELLED if in_a_chat else min(usual, Likeness.FULL_NAME)
    return [
        line
        for index, line in enumerate(lines)
        if line.people or (line.likeness >= shown and index not in used and not line.is_a_heading)
    ]


def _with_parts_joined(lines: list[TextLine]) -> list[TextLine]:
    """Joins «Имя: …» and «Фамилия: …» into one name, with the surname first as in a table."""
    joined: list[TextLine] = []
    for line in lines:
        last = joined[-1] if joined else None
        if last and last.parts and line.parts and last.parts.isdisjoint(line.parts):
            both = sorted([last, line], key=lambda each: min(each.parts))
            last.name, last.parts = " ".join(each.name for each in both), last.parts | line.parts
        else:
            joined.append(line)
    return joined


def _within_blocks(lines: list[TextLine]) -> dict[int, int]:
    """From a phone's line to its name's, where a block has one phone and one clear name."""
    blocks, pairs = defaultdict(list), {}
    for index, line in enumerate(lines):
        blocks[line.block].append(index)
    for block in blocks.values():
        phones = [index for index in block if lines[index].people]
        best = max(lines[index].likeness for index in block)
        names = [index for index in block if lines[index].likeness == best]
        if best and len(phones) == len(names) == 1 and lines[phones[0]].needs_a_name:
            pairs[phones[0]] = names[0]
    return pairs


def _at_one_distance(lines: list[TextLine], taken: list[bool], in_a_chat: bool) -> dict[int, int]:
    """Pairs phones with names a fixed number of lines away.

    None if the list keeps to no order: one slip would then misname everyone after it.
    """
    phones = [i for i, line in enumerate(lines) if line.needs_a_name and not taken[i]]
    if not phones:
        return {}

    def pairs_at(distance: int) -> dict[int, int]:
        pairs, step = {}, 1 if distance > 0 else -1
        for phone in phones:
            for index in range(phone + step, phone + distance + step, step):
                if not 0 <= index < len(lines) or lines[index].people:
                    break
                pairs[phone] = index
        return pairs

    distances = _DISTANCES if phones[0] else (1, *_DISTANCES)
    pairs = max(map(pairs_at, distances), key=lambda p: sum(lines[i].likeness for i in p.values()))
    used = set(pairs.values())
    between = (i for i in range(phones[0], phones[-1]) if i not in used)
    slips = len(phones) - len(pairs) + sum(lines[i].likeness >= Likeness.FULL_NAME for i in between)
    if in_a_chat or 2 * slips <= len(pairs):
        return pairs
    return {phone: name for phone, name in pairs.items() if lines[name].parts}
