"""A personnel file's start dates."""

from collections.abc import Sequence
from datetime import date, timedelta

from portal.companies.members.days import DAY_FIRST, read_day, slashed_pair
from portal.core import clock
from portal.core.i18n import gettext


def read_start_date(written: str) -> date:
    day = read_day(written)
    if day.year < 1970:
        raise ValueError(gettext("Write the date as 31.12.2020"))
    if day > clock.now().date() + timedelta(days=1):
        raise ValueError(gettext("Must be a time in the past"))
    return day


def in_one_order(column: Sequence[str]) -> list[str]:
    """Rewrites dates with slashes as day.month.year, if the column shows which comes first."""
    pairs = [pair for pair in map(slashed_pair, column) if pair]
    is_day_first, is_month_first = (any(pair[place] > 12 for pair in pairs) for place in (0, 1))
    if is_day_first == is_month_first:
        return list(column)
    dotted = r"\1.\3.\4" if is_day_first else r"\3.\1.\4"
    return [DAY_FIRST.sub(dotted, text, count=1) if slashed_pair(text) else text for text in column]
