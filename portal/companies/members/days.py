"""A day as people write it: in a personnel file, or in an answer."""

import re
from datetime import date, timedelta

from portal.core import clock
from portal.core.i18n import gettext

_YEAR_FIRST = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)(?!\d)")
DAY_FIRST = re.compile(r"(\d\d?)([-./]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_IN_WORDS = re.compile(r"«?(\d\d?)»?[ -]([^\W\d]{3})[^\W\d]*\.?,?[ -](\d{4}|\d\d)(?!\d)")
_SERIAL = re.compile(r"[2-5]\d{4}")  # a spreadsheet's date that has lost its format
_BEFORE_THE_FIRST_SERIAL = date(1899, 12, 30)
_MONTHS = {
    name: number
    for names in (
        "янв фев мар апр мая июн июл авг сен окт ноя дек",
        "jan feb mar apr may jun jul aug sep oct nov dec",
    )
    for number, name in enumerate(names.split(), start=1)
} | {"май": 5}


def read_day(written: str) -> date:
    """Raises ValueError, in words for a person. A time after the day is ignored."""
    slashed = slashed_pair(written)
    if slashed and slashed[0] != slashed[1] and max(slashed) <= 12:
        raise ValueError(gettext("This date reads two ways. Write it as 31.12.2020"))
    try:
        day = _day_in(written.lower())
    except (ValueError, KeyError):
        day = None
    if day is None or not 1900 <= day.year <= 2200:
        raise ValueError(gettext("Write the date as 31.12.2020"))
    return day


def slashed_pair(written: str) -> tuple[int, int] | None:
    found = DAY_FIRST.match(written)
    return (int(found[1]), int(found[3])) if found and found[2] == "/" else None


def _day_in(text: str) -> date | None:
    if found := _YEAR_FIRST.match(text):
        return date(*map(int, found.groups()))
    if found := DAY_FIRST.match(text):
        day, month = int(found[1]), int(found[3])
        day, month = (month, day) if found[2] == "/" and month > 12 else (day, month)
        return date(_year(found[4]), month, day)
    if found := _IN_WORDS.match(text):
        return date(_year(found[3]), _MONTHS[found[2]], int(found[1]))
    return _BEFORE_THE_FIRST_SERIAL + timedelta(int(text)) if _SERIAL.fullmatch(text) else None


def _year(written: str) -> int:
    year = int(written)
    return year if year > 99 else year + (2000 if year <= clock.now().year % 100 + 1 else 1900)
