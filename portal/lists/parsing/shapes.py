"""What looks like a phone or a name. Whether a phone is right is for `read_phone` to say."""

import re
from functools import lru_cache

from portal.core.phones import UnreadablePhone, read_any_phone, read_phone
from portal.lists.parsing.damaged_names import is_damaged

PHONE_DIGITS = 9  # the fewest in a whole number
ATTEMPT_DIGITS = 5  # the fewest that someone may have meant for one; a year has four

PHONE_LABEL = r"\b(?:tel|phone|mob|mobile|тел|телефон|моб|мобильный|сот|сотовый|(?-i:т))\b[.:]*"
_DATE = re.compile(
    r"(?<![\d.-])(?:[0-3]?\d[./-][0-3]?\d[./-](?:19|20)\d\d|(?:19|20)\d\d-[01]\d-[0-3]\d)(?![\d-])"
)
_NUMBER = re.compile(
    r"(?P<rounded>\d(?:[.,]\d{1,15})?[eе]\+\d\d)"
    r"|(?:\(?[+＋] ?)?\(?\d(?:[ ()./\u2010-\u2015\u2212-]{0,3}\d)*+",
    re.I,
)
_ONE_PHONE = re.compile(r"\+?\d ?\(?\d{3}\)? ?\d{3}(?:\d{4}|[ -]\d\d[ -]\d\d)")
_WORDS_BUT_LABELS = re.compile(rf"{PHONE_LABEL}|\bp:|(?<=\d)[eе]\+|([^\W\d_]+)", re.I)
_NAME = re.compile(r"[^\W\d_]+(?:[ .,'’‘`´-]{1,2}[^\W\d_]+){0,6}\.?")
_FEW_WORDS = re.compile(r"[^\s\d@/]{1,40}(?: [^\s\d@/]{1,40}){0,3}")


@lru_cache(maxsize=4)  # a row's phone is asked about several times
def find_numbers(text: str, min_digits: int = PHONE_DIGITS) -> tuple[tuple[int, int], ...]:
    """Where each starts and ends."""
    if len(text) < ATTEMPT_DIGITS:
        return ()
    if min_digits <= PHONE_DIGITS and _ONE_PHONE.fullmatch(text):  # as most cells with one are
        return ((0, len(text)),)
    undated = _DATE.sub(lambda date: "_" * len(date[0]), text)
    return tuple(
        number.span()
        for number in _NUMBER.finditer(undated)
        if number["rounded"] or sum(map(str.isdecimal, number[0])) >= min_digits
    )


def is_bare_number(text: str) -> bool:
    if _ONE_PHONE.fullmatch(text):
        return True
    return bool(find_numbers(text)) and not any(_WORDS_BUT_LABELS.findall(text))


def is_mobile(text: str) -> bool:
    if sum(map(str.isdecimal, text)) < ATTEMPT_DIGITS:
        return False
    try:
        read_phone(text)
    except UnreadablePhone:
        return False
    return True


def is_phone(text: str) -> bool:
    """Whether it is any phone, a mobile or not."""
    try:
        read_any_phone(text)
    except UnreadablePhone:
        return False
    return True


def is_name(text: str) -> bool:
    """Whether it looks like one. A damaged name counts, or it would be dropped and not marked."""
    if _NAME.fullmatch(text) and not any(word[0].islower() for word in text.split()[:2]):
        return True
    return bool(_FEW_WORDS.fullmatch(text)) and is_damaged(text)


def is_full_name(text: str) -> bool:
    return " " in text and is_name(text)
