"""A table's cells, and the table as CSV that Excel opens rightly and the portal imports again."""

import codecs
import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import lru_cache
from itertools import chain, islice
from types import NoneType
from typing import Any

from portal.lists.parsing.formulas import guard_phone, guard_text

_ROWS_A_PIECE = 500
_TIMES = [[f" {hour:02}:{minute:02}" for minute in range(60)] for hour in range(24)]
_day = lru_cache(maxsize=256)(date.isoformat)


class PhoneCell(str):
    """A number in E.164."""


Cell = str | PhoneCell | datetime | int | float | None


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    """Writes CSV for Russian Excel, which needs semicolons, and a byte order mark to see UTF-8."""
    yield codecs.BOM_UTF8
    waiting = chain([header], rows)
    while some := list(islice(waiting, _ROWS_A_PIECE)):
        piece = io.StringIO()
        cells = ([_TO_TEXT[type(cell)](cell) for cell in row] for row in some)
        csv.writer(piece, delimiter=";").writerows(cells)
        yield piece.getvalue().encode()


def _moment(moment: datetime) -> str:
    """As its own zone's clock shows it. `strftime` would be the slowest step of an export."""
    return _day(moment.date()) + _TIMES[moment.hour][moment.minute]


def _number(number: float) -> str:
    return str(number).replace(".", ",")  # or Russian Excel reads 1.5 as the first of May


# By a cell's exact type. Any other is written as its text.
_TO_TEXT = defaultdict[type, Callable[[Any], str]](
    lambda: lambda cell: guard_text(str(cell)),
    {
        str: guard_text,
        NoneType: lambda _: "",
        PhoneCell: guard_phone,
        datetime: _moment,
        int: str,
        float: _number,
    },
)
