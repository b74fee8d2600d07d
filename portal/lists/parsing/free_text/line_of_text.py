"""The people on one line of text."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from portal.lists.parsing import errors, titles
from portal.lists.parsing.free_text.written_names import (
    EDGE,
    name_after,
    name_before,
    name_between,
    says_it_is_anothers,
)
from portal.lists.parsing.lines import MAX_ROWS
from portal.lists.parsing.phone_spans import Span, numbers_in
from portal.lists.parsing.shapes import ATTEMPT_DIGITS, is_mobile, is_name

MAX_NUMBERS = 2 * MAX_ROWS
_MOST_OF_ONE_PERSON = 3
_LONGEST_PHONE = 30


class Written(NamedTuple):
    name: str
    phone: str  # several of one person's stay together, for the manager to choose between
    remark: str = ""


def people_on(text: str, *, in_a_chat: bool = False) -> list[Written]:
    spans = list(islice(numbers_in(text), MAX_NUMBERS + 1))
    if len(spans) > MAX_NUMBERS:
        raise errors.too_many_rows()
    if not spans and len(text) < _LONGEST_PHONE and is_mobile(text):
        return [Written("", text)]  # as a spreadsheet writes a quantity
    if not spans and not in_a_chat:
        spans = list(islice(numbers_in(text, ATTEMPT_DIGITS), 1))
    if not spans:
        return []
    before, after = text[: spans[0][0]], text[spans[-1][1] :]
    if _may_be_a_sender(before, after) or says_it_is_anothers(before, after_a_phone=False):
        return [Written("", text)]
    name = name_before(before, in_a_chat=in_a_chat)
    if len(spans) > 1 and titles.is_caption(name):
        name = ""
    if not name and _names_follow(text, spans, in_a_chat):
        return list(_each_before_its_name(text, spans, in_a_chat))
    people = list(_each_after_its_name(text, spans, name, in_a_chat))
    return [*people[:-1], people[-1]._replace(remark=after.lstrip(EDGE + ")].").rstrip(EDGE))]


def _may_be_a_sender(before: str, after: str) -> bool:
    """Whether it may be a sender in a chat with unknown stamps: "10:18 +7 916 555-11-33: ок"."""
    if not after.startswith(":") or any(map(str.isalpha, before)):
        return False
    return bool(before) or not name_after(after)[0]


def _names_follow(text: str, spans: list[Span], in_a_chat: bool) -> bool:
    if name_after(text[spans[-1][1] :], in_a_chat=in_a_chat)[0]:
        return len(spans) == 1 or not text[spans[0][1] : spans[1][0]].rstrip().endswith(":")
    return len(spans) > 1 and not text[spans[0][1] :].startswith((",", ";"))


def _each_before_its_name(text: str, spans: list[Span], in_a_chat: bool) -> Iterator[Written]:
    ends = [start for start, _ in spans[1:]] + [len(text)]
    before = ""
    for (start, end), until in zip(spans, ends, strict=True):
        name, remark = name_after(text[end:until], in_a_chat=in_a_chat)
        if says_it_is_anothers(before, after_a_phone=True):
            yield Written("", before.lstrip(EDGE) + text[start:end])
        else:
            yield Written(name, _phone(text, start, end), remark)
        before = text[end:until]


def _each_after_its_name(
    text: str, spans: list[Span], name: str, in_a_chat: bool
) -> Iterator[Written]:
    theirs = spans[:1]
    for start, end in spans[1:]:
        between = text[theirs[-1][1] : start]
        following = name_between(between, in_a_chat=in_a_chat)
        is_anothers = says_it_is_anothers(between, after_a_phone=True)
        is_a_remark = is_name(name) and following[:1].islower() and " " in following
        if following and not (is_anothers or is_a_remark):
            yield from _one_or_each(text, theirs, name)
            name, theirs = following, []
        elif is_anothers and not name:
            yield from _one_or_each(text, theirs, name)
            start, theirs = start - len(between.lstrip(EDGE)), []
        theirs.append((start, end))
    yield from _one_or_each(text, theirs, name)


def _one_or_each(text: str, spans: list[Span], name: str) -> Iterator[Written]:
    if name and len(spans) <= _MOST_OF_ONE_PERSON:
        yield Written(name, _phone(text, spans[0][0], spans[-1][1]))
    else:
        for start, end in spans:
            yield Written(name, _phone(text, start, end))
            name = ""


def _phone(text: str, start: int, end: int) -> str:
    phone = text[start:end]
    return phone if ")" in phone else phone.removeprefix("(")
