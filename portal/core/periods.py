"""A stretch of time as people and programs give it: in whole days, or to the moment."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Annotated, NamedTuple

from pydantic import PlainValidator
from sqlalchemy import ColumnElement, SQLColumnExpression, and_, true

from portal.core.i18n import gettext

_YEARS = range(1970, 2200)


def _read_bound(written: object) -> date:
    text = str(written).strip().replace(" ", "+")  # a plus in a query arrives as a space
    with suppress(ValueError):
        if dotted := re.fullmatch(r"(\d\d?)\.(\d\d?)\.(\d{4})", text):  # typed with no date picker
            text = "{2}-{1:0>2}-{0:0>2}".format(*dotted.groups())
        bound = (
            datetime.fromisoformat(text.upper())
            if "T" in text.upper()
            else date.fromisoformat(text)
        )
        if bound.year in _YEARS and (not isinstance(bound, datetime) or bound.tzinfo):
            return bound
    raise ValueError(
        gettext("Write a day such as 2027-01-15, or a time such as 2027-01-15T09:30:00Z")
    )


Bound = Annotated[date | None, PlainValidator(_read_bound, json_schema_input_type=str)]


class Period(NamedTuple):
    start: datetime | None
    end: datetime | None  # the first moment after it

    @classmethod
    def between(cls, first: date | None, last: date | None, zone: tzinfo) -> "Period":
        """The period from the first to the last. A day at either end is included whole."""
        return cls(_moment(first, zone, 0), _moment(last, zone, 1))

    def holds(self, moment: SQLColumnExpression[datetime | None]) -> ColumnElement[bool]:
        after = moment >= self.start if self.start else true()
        return and_(after, moment < self.end) if self.end else after


def _moment(bound: date | None, zone: tzinfo, days_later: int) -> datetime | None:
    if bound is None or isinstance(bound, datetime):
        return bound
    return datetime.combine(bound + timedelta(days=days_later), time(), zone)
