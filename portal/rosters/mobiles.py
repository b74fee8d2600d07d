"""A row's mobile, when it has several numbers or has it in one of several columns."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from portal.core.phones import UnreadablePhone, read_phone
from portal.rosters.lines import MAX_CELL_LENGTH
from portal.rosters.numbers import Span, numbers_in
from portal.rosters.shapes import ATTEMPT_DIGITS, find_numbers, is_phone
from portal.rosters.written_names import only_labels

_MOST_NUMBERS = 5  # in a cell; reading a phone is the costly step
_LONGEST_PLAIN = 18


def written_mobile(main: str, equals: Sequence[str], lesser: Sequence[str]) -> str:
    """The one mobile as it was written. Otherwise all that leaves it in doubt, as a bad phone."""
    others = _with_mobiles(equals)
    if not others and any(lesser) and _leaves_room(main):
        others = _with_mobiles(lesser)
    cells = [main, *others] if not others or find_numbers(main, ATTEMPT_DIGITS) else others
    if not any(cells):
        return next(filter(find_numbers, [*equals, *lesser]), "")
    return _settled(", ".join(cells)[:MAX_CELL_LENGTH])


def mobiles_in(text: str) -> dict[str, str]:
    """From each in E.164 to how it is first written."""
    found: dict[str, str] = {}
    for start, end in _spans(text):
        with suppress(UnreadablePhone):
            found.setdefault(read_phone(text[start:end]), text[start:end])
    return found


def _with_mobiles(cells: Sequence[str]) -> list[str]:
    return list(islice((text for text in cells if text and mobiles_in(text)), 2))


def _leaves_room(main: str) -> bool:
    """Empty, or a sound landline. A spoilt mobile is to be fixed, not passed over."""
    if not find_numbers(main, ATTEMPT_DIGITS):
        return True
    spans = _spans(main)
    return all(is_phone(main[start:end]) for start, end in spans) and not mobiles_in(main)


def _settled(text: str) -> str:
    if len(text) <= _LONGEST_PLAIN and not any(map(str.isalpha, text)):
        return text
    spans = _spans(text)
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    around = " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    if not spans or len(spans) > _MOST_NUMBERS or not only_labels(around):
        return text
    if len(spans) == 1 and any(map(str.isdecimal, around)):
        return text
    mobiles = mobiles_in(text)
    is_sure = len(mobiles) == 1 and all(is_phone(text[start:end]) for start, end in spans)
    return next(iter(mobiles.values())) if is_sure else text


def _spans(text: str) -> list[Span]:
    return list(islice(numbers_in(text), _MOST_NUMBERS + 1))
