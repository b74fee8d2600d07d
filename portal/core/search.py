"""One search box for people: any words of a name, or any form or part of a phone."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from sqlalchemy import ColumnElement, SQLColumnExpression, and_, or_, true

from portal.core.documents import printable
from portal.core.phones import UnreadablePhone, international_start, read_phone
from portal.core.text import one_line, search_key

SearchText = Annotated[
    str, Field(max_length=200), AfterValidator(lambda text: printable(one_line(text)))
]

# Digits with the punctuation of a phone between them, standing apart from any word.
_PHONE_PART = re.compile(r"(?<!\S)[+(]*\d[\d ().\u2010-\u2015-]*(?!\S)")


def matches(
    query: str, phone: SQLColumnExpression[str], name_keys: Sequence[SQLColumnExpression[Any]]
) -> ColumnElement[bool]:
    """Every word, in any order, must be found in a name or, if it is digits, in the phone."""
    with suppress(UnreadablePhone):
        return phone == read_phone(query)

    def in_a_name(word: str) -> ColumnElement[bool]:
        return or_(*(key.contains(word, autoescape=True) for key in name_keys))

    def in_the_phone(part: str) -> ColumnElement[bool]:
        digits = re.sub(r"\D", "", part)
        return phone.contains(digits) | phone.startswith(international_start(digits))

    words = search_key(_PHONE_PART.sub(" ", query)).replace("+", " ").split()
    parts = [part.strip() for part in _PHONE_PART.findall(query)]
    return and_(
        true(), *map(in_a_name, words), *(in_the_phone(part) | in_a_name(part) for part in parts)
    )
