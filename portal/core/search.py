"""One search box for people: any words of a name, or any form or part of a phone."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from sqlalchemy import ColumnElement, SQLColumnExpression, and_, or_, true

from portal.core.documents import printable
from portal.core.phones import UnreadablePhone, digits_of, international_start, read_phone
from portal.core.text import one_line, search_key, without_invisible

SearchText = Annotated[
    str, Field(max_length=200), AfterValidator(lambda text: printable(one_line(text)))
]

_DASHES = r"\u2010-\u2015\u2212-"
# Digits with the punctuation of a phone around them, standing apart from any word.
_PHONE_PART = re.compile(rf"(?<!\S)[+().{_DASHES}]*\d[\d ().{_DASHES}]*(?!\S)")
# What stands between a name and a number, and the stars of a masked one.
_BETWEEN_TERMS = re.compile(r'[,;:*"«»“”…]')
_BETWEEN_WORDS = re.compile(rf"[\s+().'’{_DASHES}]")


def matches(
    query: str, phone: SQLColumnExpression[str], name_keys: Sequence[SQLColumnExpression[Any]]
) -> ColumnElement[bool]:
    """Every word, in any order, must be found in a name or, if it is digits, in the phone."""
    if whole := _whole_phone(query):
        return phone == whole

    def in_a_name(word: str) -> ColumnElement[bool]:
        return or_(*(key.contains(word, autoescape=True) for key in name_keys))

    def in_the_phone(part: str) -> ColumnElement[bool]:
        digits = digits_of(part)
        return phone.contains(digits) | phone.startswith(international_start(digits))

    words, parts = _terms(query)
    if any(map(_whole_phone, _terms(after_caption := query.partition(": ")[2])[1])):
        words, parts = _terms(after_caption)  # a notice copied whole: "Invitation sent: …"
    return and_(
        true(), *map(in_a_name, words), *(in_the_phone(part) | in_a_name(part) for part in parts)
    )


def _whole_phone(text: str) -> str | None:
    with suppress(UnreadablePhone):
        return read_phone(text)
    return None


def _terms(query: str) -> tuple[list[str], list[str]]:
    """The words, and the parts of a phone."""
    # A joiner parts words, because keys stored by an earlier release still hold theirs.
    text = _BETWEEN_TERMS.sub("\n", search_key(without_invisible(one_line(query), " ")))
    words = _BETWEEN_WORDS.sub(" ", _PHONE_PART.sub(" ", text)).split()
    parts = [part.strip() for part in _PHONE_PART.findall(text)]
    if not words and not parts:  # marks alone are looked for as they stand; a plus begins a phone
        words = search_key(query).replace("+", " ").split()
    return words, parts
