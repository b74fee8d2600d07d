"""One search box for people: any words of a name, or any form or part of a phone."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, NamedTuple
from uuid import UUID

from pydantic import AfterValidator, Field
from sqlalchemy import (
    ColumnElement,
    SQLColumnExpression,
    Text,
    and_,
    func,
    literal_column,
    or_,
    true,
)
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import QueryableAttribute

from portal.core.documents import printable
from portal.core.phones import UnreadablePhone, digits_of, international_start, read_phone
from portal.core.text import one_line, search_key, without_invisible

SearchText = Annotated[
    str, Field(max_length=200), AfterValidator(lambda text: printable(one_line(text)))
]

_SHORTEST_FRAGMENT, _LONGEST_FRAGMENT = 2, 3
_DASHES = r"\u2010-\u2015\u2212-"
# Digits with the punctuation of a phone around them, standing apart from any word.
_PHONE_PART = re.compile(rf"(?<!\S)[+().{_DASHES}]*\d[\d ().{_DASHES}]*(?!\S)")
# What stands between a name and a number, and the stars of a masked one.
_BETWEEN_TERMS = re.compile(r'[,;:*"«»“”…]')
_BETWEEN_WORDS = re.compile(rf"[\s+().'’{_DASHES}]")
# A server's locale may know no Cyrillic.
_CAPITALS = "АБВГДЕЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯӘҒҚҢӨҰҮҺІЎҲ"
_FOLDING = (f"{_CAPITALS}Ёё", f"{_CAPITALS.lower()}ее")


class _Term(NamedTuple):
    """One thing to find, in any of the ways that it has."""

    in_a_name: str | None = None
    in_the_phone: str | None = None
    phone_start: str | None = None
    whole_phone: str | None = None

    @property
    def spellings(self) -> set[str]:
        return set(filter(None, self))

    def is_in(
        self, phone: SQLColumnExpression[str], name_keys: Sequence[SQLColumnExpression[Any]]
    ) -> ColumnElement[bool]:
        if self.whole_phone:
            return phone == self.whole_phone
        ways = [key.contains(self.in_a_name, autoescape=True) for key in name_keys]
        if self.in_the_phone:
            ways += [phone.contains(self.in_the_phone), phone.startswith(self.phone_start)]
        return or_(*ways)


def folded(text: SQLColumnExpression[Any]) -> ColumnElement[str]:
    """Makes a search key in SQL, for a column that has none stored."""
    return func.lower(func.translate(text, *_FOLDING))


def matches(
    query: str, phone: SQLColumnExpression[str], name_keys: Sequence[SQLColumnExpression[Any]]
) -> ColumnElement[bool]:
    return and_(true(), *(term.is_in(phone, name_keys) for term in _terms_of(query)))


def is_this_id(query: str, external_id: QueryableAttribute[str | None]) -> ColumnElement[bool]:
    """Whether the query is the whole id, in either case. An index can answer that."""
    return external_id.in_(sorted({query, query.upper(), query.lower()}))


def may_match(query: str, company_id: UUID, indexed: str) -> ColumnElement[bool] | None:
    """Candidates for `matches`, from an index on that expression. None if it is of no help."""
    held = literal_column(indexed, ARRAY(Text))

    def holds(text: str) -> ColumnElement[bool]:
        """Asks for the text's longest keys in `identity.fragments`: short ones are common."""
        size = min(len(text), _LONGEST_FRAGMENT)
        runs = {text[start : start + size] for start in range(len(text) - size + 1)}
        return held.contains([company_id.hex[:8] + run for run in sorted(runs)])

    helpful = [
        or_(*map(holds, sorted(term.spellings)))
        for term in _terms_of(query)
        if min(map(len, term.spellings)) >= _SHORTEST_FRAGMENT
    ]
    return and_(*helpful) if helpful else None


def _terms_of(query: str) -> list[_Term]:
    """Splits a query into terms, each to be found in a name or, if it is digits, in the phone."""
    if whole := _whole_phone(query):
        return [_Term(whole_phone=whole)]
    words, parts = _terms(query)
    if any(map(_whole_phone, _terms(after_caption := query.partition(": ")[2])[1])):
        words, parts = _terms(after_caption)  # a notice copied whole: "Invitation sent: …"
    numbers = (_Term(part, digits_of(part), international_start(digits_of(part))) for part in parts)
    return [*map(_Term, words), *numbers]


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
