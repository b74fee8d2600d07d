"""A row's mobile, when it has several numbers or has it in one of several columns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from portal.core.phones import UnreadablePhone, read_phone
from portal.lists.parsing.free_text.written_names import only_labels
from portal.lists.parsing.lines import MAX_CELL_LENGTH
from portal.lists.parsing.phone_spans import Span, numbers_in
from portal.lists.parsing.shapes import ATTEMPT_DIGITS, find_numbers, is_mobile, is_phone

_MOST_NUMBERS = 5  # in a cell; reading a phone is the costly step
_LONGEST_PLAIN = 18
_BETWEEN_NUMBERS = re.compile(r" ::: |[,;] ")
_SHORT_NUMBER = re.compile(r"(?![78]\W?9)\d(?:[ -]?\d){2,6}")  # a service's, or within a town
_EXTENSION = re.compile(r"[ ;(]{0,2}(?:доб|вн|ext)[.= ]{0,2}\d{1,5}\)?$", re.I)


def written_mobile(main: str, equals: Sequence[str], lesser: Sequence[str]) -> str:
    """The one mobile as it was written. Otherwise all that leaves it in doubt, as a bad phone."""
    others = _with_mobiles(equals)
    if not others and any(lesser) and _leaves_room(main):
        others = _with_mobiles(lesser)
    cells = [main, *others] if not others or find_numbers(main, ATTEMPT_DIGITS) else others
    if not any(cells):
        return next((text for text in [*equals, *lesser] if find_numbers(text, ATTEMPT_DIGITS)), "")
    written = ", ".join(cells)[:MAX_CELL_LENGTH]
    if (
        len(written) <= _LONGEST_PLAIN
        and ", " not in written
        and not any(map(str.isalpha, written))
    ):
        return written
    return _the_one_mobile(_without_office_numbers(written)) or written


def mobiles_in(text: str) -> dict[str, str]:
    """The text's mobiles, from each in E.164 to how it is first written."""
    return _mobiles_at(_spans(text), text)


def _mobiles_at(spans: list[Span], text: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for start, end in spans:
        with suppress(UnreadablePhone):
            found.setdefault(read_phone(text[start:end]), text[start:end])
    return found


def _with_mobiles(cells: Sequence[str]) -> list[str]:
    return list(islice((text for text in cells if text and mobiles_in(text)), 2))


def _leaves_room(main: str) -> bool:
    """Whether it is empty or a sound landline. A spoilt mobile is to be fixed, not passed over."""
    if not find_numbers(main, ATTEMPT_DIGITS) or _is_an_office_number(main):
        return True
    spans = _spans(main)
    return all(is_phone(main[start:end]) for start, end in spans) and not _mobiles_at(spans, main)


def _without_office_numbers(text: str) -> str:
    parts = _BETWEEN_NUMBERS.split(text, _MOST_NUMBERS)
    return ", ".join(part for part in parts if len(parts) == 1 or not _is_an_office_number(part))


def _is_an_office_number(text: str) -> bool:
    """Whether it is too short to be a spoilt mobile, or a landline with an extension."""
    bare, has_extension = _EXTENSION.subn("", text)
    is_a_landline = has_extension and is_phone(bare) and not is_mobile(bare)
    return bool(is_a_landline or _SHORT_NUMBER.fullmatch(bare))


def _the_one_mobile(text: str) -> str | None:
    spans = _spans(text)
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    around = " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    if not spans or len(spans) > _MOST_NUMBERS or not only_labels(around):
        return None
    if len(spans) == 1 and any(map(str.isdecimal, around)):
        return None
    mobiles = _mobiles_at(spans, text)
    others = {text[start:end] for start, end in spans} - set(mobiles.values())
    is_sure = len(mobiles) == 1 and all(map(is_phone, others))
    return next(iter(mobiles.values())) if is_sure else None


def _spans(text: str) -> list[Span]:
    return list(islice(numbers_in(text), _MOST_NUMBERS + 1))
