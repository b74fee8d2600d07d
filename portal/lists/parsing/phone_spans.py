"""Where each phone stands in running text, among other numbers and beside other phones."""

import re
from collections.abc import Iterator

from portal.lists.parsing.shapes import PHONE_DIGITS, find_numbers, is_phone

Span = tuple[int, int]

BEGUN_DIGITS = 7  # with this many, something that starts like a phone was meant for one

_SOMETHING_ELSE = re.compile(
    r"""(?<![\d:]) [0-2]?\d:[0-5]\d (?::[0-5]\d)? (?!\d)
    | (?<!\S) (?!\S{0,12}\b(?:wa|t)\.me/) (?: https?://\S+ | [\w.-]{1,60}\.[a-z]{2,4}/\S+ )
    | (?<![\w.+-]) [\w.+-]{1,80} (?: @[\w-]+\.\w | \.(?:jpe?g|png|webp|pdf|opus|mp4|docx?|xlsx?)\b )
    | \b (?: инн | иин | снилс | огрн(?:ип)? | паспорт\w{0,2} | сч[её]т | р/с | карт[аыу]
           | договор\w? | заявка | заказ | id | inn | passport | account | order )
      [ :№\#]{0,4} (?:\d+(?:[ .-]\d{1,6}\b(?![ (-]{1,2}9\d\d\b))*)
    """,
    re.X | re.I,
)
_COUNTED = re.compile(
    r"""[ ]? (?: % | (?: лет | года? | мес\w* | сдел(?:ок|к\w+) | объект\w* | раза?
        | тыс\w* | руб\w* | млн | шт | час(?:а|ов)? | дн(?:я|ей) | недел\w+
        | years? | yrs? | months? | deals? )\b )""",
    re.X | re.I,
)
_NEXT_ITEM = re.compile(r"[.)] ?[^\W\d_]")  # "… 22 01 2. Борис"
_SMALL_WORD = re.compile(r" [a-zа-яё]+")
_DIGITS = re.compile(r"\d+")
_PLAIN_DIGITS = 11
_MOST_DIGITS = 15
_MOST_GROUPS = 7


def numbers_in(text: str, min_digits: int = BEGUN_DIGITS) -> Iterator[Span]:
    """Finds the numbers. One in doubt keeps the word that puts it there, and so is no phone."""
    masked = without_other_numbers(text)
    for start, end in find_numbers(masked, min_digits):
        groups = [found.span() for found in _DIGITS.finditer(masked, start, end)]
        digits = _size(groups)
        if digits < PHONE_DIGITS and min_digits >= BEGUN_DIGITS and masked[start] not in "+(789":
            continue
        is_whole = digits <= _PLAIN_DIGITS or (
            digits <= _MOST_DIGITS + 3 and is_phone(masked[start:end])
        )
        if is_whole or len(groups) == 1:
            yield start, _end_with_doubt(masked, groups, end)
        else:
            yield from _side_by_side(masked, start, groups)


def without_other_numbers(text: str) -> str:
    """Blanks times, addresses, files and documents, and keeps the text's length."""
    return _SOMETHING_ELSE.sub(lambda other: "_" * len(other[0]), text)


def _end_with_doubt(text: str, groups: list[Span], end: int) -> int:
    """Extends the end over a word that the last digit may count, as in "8 916 111 22 0 5 лет"."""
    start = groups[-1][0]
    if len(groups) == 1 or text[start - 1] not in " (/" or end - start > 2:
        return end
    word = _COUNTED.match(text, end) if text[start] != "0" else None
    if not word and end - start == 1:
        word = _SMALL_WORD.match(text, end)
    return word.end() if word else end


def _side_by_side(text: str, start: int, groups: list[Span]) -> Iterator[Span]:
    """Cuts a run of digits into numbers. What is in doubt stays whole, for the manager to check."""
    first, left = 0, _size(groups)
    while first < len(groups):
        start = groups[first][0] if first else start
        after = _after_a_phone(text, start, groups, first, left) or _next_long(groups, first)
        size = _size(groups[first:after])
        if size >= BEGUN_DIGITS - 2:
            yield start, groups[after - 1][1]
        first, left = after, left - size


def _after_a_phone(text: str, start: int, groups: list[Span], first: int, left: int) -> int | None:
    digits = 0
    for index in range(first, min(first + _MOST_GROUPS, len(groups))):
        size, end = _size(groups[index : index + 1]), groups[index][1]
        digits += size
        if digits > _MOST_DIGITS or (size == 1 and index > first):  # it may be the next one's 8
            return None
        is_enough = digits >= PHONE_DIGITS and _may_end(text, groups, index, left - digits)
        if is_enough and is_phone(text[start:end]):
            return index + 1
    return None


def _may_end(text: str, groups: list[Span], index: int, left: int) -> bool:
    """Whether a phone may end here.

    A few digits more are a slip, unless plainly something else's.
    """
    if not 0 < left < BEGUN_DIGITS:
        return True
    (start, end), (following, _), last = groups[index], groups[index + 1], groups[-1][1]
    is_set_apart = following - end > 1 or (end - start >= PHONE_DIGITS and left > 1)
    return is_set_apart or bool(_COUNTED.match(text, last) or _NEXT_ITEM.match(text, last))


def _next_long(groups: list[Span], first: int) -> int:
    """Where to start afresh: only a number written without spaces is sure to be one."""
    for index in range(first, len(groups)):
        if _size(groups[index : index + 1]) > PHONE_DIGITS:
            return max(index, first + 1)
    return len(groups)


def _size(groups: list[Span]) -> int:
    return sum(end - start for start, end in groups)
