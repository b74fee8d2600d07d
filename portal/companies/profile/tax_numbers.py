"""The Russian ИНН: ten digits for an organisation, twelve for a person."""

import re

from portal.core.i18n import gettext
from portal.core.phones import digits_of
from portal.core.text import without_invisible

_WEIGHTS = (3, 7, 2, 4, 10, 3, 5, 9, 4, 6, 8)  # shorter runs of digits use the last of them
_CONTROL_DIGITS = {10: 1, 12: 2}
_AS_WRITTEN = re.compile(r"(?:инн|inn)?[\s:№]*[\d\s\u2010-\u2015-]+", re.IGNORECASE)


def read_tax_number(written: str) -> str:
    digits = digits_of(written)
    if not _AS_WRITTEN.fullmatch(without_invisible(written).strip()) or (
        len(digits) not in _CONTROL_DIGITS
    ):
        raise ValueError(gettext("A tax number has 10 or 12 digits. Leave out the KPP"))
    places = range(len(digits) - _CONTROL_DIGITS[len(digits)], len(digits))
    if digits.startswith("00") or any(_control(digits[:at]) != int(digits[at]) for at in places):
        raise ValueError(gettext("There is no such tax number. Check the digits"))
    return digits


def _control(digits: str) -> int:
    weighted = zip(_WEIGHTS[-len(digits) :], map(int, digits), strict=True)
    return sum(weight * digit for weight, digit in weighted) % 11 % 10
