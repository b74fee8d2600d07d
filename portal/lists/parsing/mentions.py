"""Where in a cell a given phone is written, as against its digits inside another number."""

import re
from collections.abc import Collection, Iterator

import phonenumbers

from portal.core.phones import UnreadablePhone, digits_of, read_phone
from portal.core.text import one_line, without_invisible
from portal.lists.parsing.shapes import find_numbers, is_mobile

_DIGIT_GROUP = re.compile(r"\(?[+＋]?\(?\d+")
_WHOLE_NUMBER_DIGITS = range(7, 19)  # from a town's landline to a foreign one with its exit code


class Mentions:
    def __init__(self, phones: Collection[str]) -> None:
        self.phones = frozenset(phones)
        numbers = [phonenumbers.parse(phone) for phone in phones]
        self.tails = {str(number.national_number) for number in numbers}
        at_home = (
            phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
            for number in numbers
        )
        # With no prefix at all, a foreign number looks like a local one that lost a digit.
        self._dialled = set(map(digits_of, [*phones, *at_home])) - self.tails

    def found_in(self, text: str) -> bool:
        return self.cut_from(text) != text

    def cut_from(self, text: str) -> str:
        if not self.may_be_in(text):
            return text
        rest = visible = without_invisible(text)
        for start, end in _places(visible):
            if self._is_one_of_them(visible[start:end]):
                rest = rest[:start] + " " * (end - start) + rest[end:]
        return text if rest == visible else one_line(rest)

    def cut_from_lines(self, text: str) -> str:
        return "\n".join(map(self.cut_from, text.split("\n")))

    def may_be_in(self, text: str) -> bool:
        """Whether the text has their last digits.

        Only a sieve: reading a phone is the costly step.
        """
        digits = digits_of(text)
        return any(tail in digits for tail in self.tails)

    def _is_one_of_them(self, written: str) -> bool:
        if not self.may_be_in(written):
            return False
        try:
            return read_phone(written) in self.phones
        except UnreadablePhone:  # nobody else's, then: "077 12-34-56" for +37477123456
            return digits_of(written) in self._dialled


def holds_a_mobile(text: str) -> bool:
    return any(is_mobile(text[start:end]) for start, end in _places(text))


def _places(text: str) -> Iterator[tuple[int, int]]:
    """Where a whole number may start and end. What reads as one is never taken apart."""
    if is_mobile(text):
        yield 0, len(text)
        return
    for start, end in find_numbers(text, _WHOLE_NUMBER_DIGITS.start):
        if is_mobile(text[start:end]):
            yield start, end
        else:
            yield from _side_by_side(text, start, end)


def _side_by_side(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Finds numbers with only a space or slash between. Each cut leaves a whole one, or nothing."""

    def is_a_boundary(beyond: str) -> bool:
        return not 0 < len(digits_of(beyond)) < _WHOLE_NUMBER_DIGITS.start

    groups = list(_DIGIT_GROUP.finditer(text, start, end))
    starts = [start, *(g.start() for g in groups[1:] if is_a_boundary(text[start : g.start()]))]
    ends = [group.end() for group in groups if is_a_boundary(text[group.end() : end])]
    for first in starts:
        for last in [place for place in ends if place > first][: _WHOLE_NUMBER_DIGITS.stop]:
            if len(digits_of(text[first:last])) in _WHOLE_NUMBER_DIGITS:
                yield first, last
