"""How times look on a page: in the company's zone, and in the reader's language."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from babel.dates import format_date, format_timedelta, get_timezone_location

from portal.companies.models import DEFAULT_TIME_ZONE, CompanyInfo
from portal.core import clock
from portal.core.i18n import current_language, gettext, ngettext

_SOON = timedelta(days=3)
_written = lru_cache(maxsize=1024)(format_date)  # a list repeats a few days, and Babel is slow


def day(time: datetime, company: CompanyInfo | None) -> str:
    local = _local(time, company)
    pattern = "d MMMM" if local.year == _local(clock.now(), company).year else "d MMMM y"
    return _written(local.date(), pattern, current_language())


def span_of_days(first: date, last: date) -> str:
    ends = dict.fromkeys(_written(each, "d MMM y", current_language()) for each in (first, last))
    return " – ".join(ends)


def moment(time: datetime, company: CompanyInfo | None) -> str:
    return f"{day(time, company)}, {_local(time, company):%H:%M}"


def moment_and_zone(time: datetime, company: CompanyInfo | None) -> str:
    """Writes the moment with its zone, for a reader who may be in another."""
    local = _local(time, company)
    offset = re.sub(r"(?<=[+-])0|:00", "", _offset(local))
    return f"{moment(time, company)} ({_city(local)}, {offset})"


def exact_time(time: datetime, company: CompanyInfo | None) -> str:
    """For a record that is printed and kept."""
    local = _local(time, company)
    return f"{local:%d.%m.%Y %H:%M:%S} ({_offset(local)})"


def zone_name(zone: str) -> str:
    """Names a zone by its city, "Москва (UTC+03:00)", so that typing the first letters finds it."""
    local = clock.now().astimezone(ZoneInfo(zone))
    return f"{_city(local)} ({_offset(local)})"


def is_soon(deadline: datetime) -> bool:
    return deadline - clock.now() <= _SOON


def time_left(deadline: datetime) -> str:
    left = deadline - clock.now()
    if left >= timedelta(hours=23.5):
        return ngettext("%(num)d day left", "%(num)d days left", round(left / timedelta(days=1)))
    if left >= timedelta(hours=1):
        return ngettext("%(num)d hour left", "%(num)d hours left", round(left / timedelta(hours=1)))
    return gettext("less than an hour left")


def duration(span: timedelta) -> str:
    return format_timedelta(span, "minute", threshold=2, format="short", locale=current_language())


def _local(time: datetime, company: CompanyInfo | None) -> datetime:
    return time.astimezone(company.zone if company else ZoneInfo(DEFAULT_TIME_ZONE))


def _city(local: datetime) -> str:
    return get_timezone_location(local, locale=current_language(), return_city=True)


def _offset(local: datetime) -> str:
    offset = f"{local:%z}"
    return f"UTC{offset[:3]}:{offset[3:]}"
