"""Keyset paging, newest first: a deep page costs the same as the first."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Generic, NamedTuple, TypeVar
from uuid import UUID

from pydantic import Field, PlainValidator
from sqlalchemy import Select, bindparam, tuple_
from sqlalchemy.orm import InstrumentedAttribute

from portal.core.db.session import db
from portal.core.db.statements import Prepared
from portal.core.documents import Request
from portal.core.i18n import gettext

T = TypeVar("T")

MAX_PAGE_SIZE = 200

Order = tuple[InstrumentedAttribute[datetime], InstrumentedAttribute[UUID]]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Cursor(NamedTuple):
    """The sort key of the last row shown."""

    time: datetime
    id: UUID

    def encode(self) -> str:
        microseconds = (self.time - _EPOCH) // _MICROSECOND
        return base64.urlsafe_b64encode(microseconds.to_bytes(8) + self.id.bytes).decode()


_BEFORE_ALL = Cursor(datetime.max.replace(tzinfo=UTC), UUID(int=0))


def _decode(text: object) -> Cursor:
    try:
        raw = base64.urlsafe_b64decode(str(text))
        return Cursor(_EPOCH + int.from_bytes(raw[:8]) * _MICROSECOND, UUID(bytes=raw[8:]))
    except (ValueError, OverflowError):
        raise ValueError(gettext("Pass the cursor exactly as it was given")) from None


class PageRequest(Request):
    limit: int = Field(50, ge=1, le=MAX_PAGE_SIZE)
    cursor: Annotated[Cursor | None, PlainValidator(_decode, json_schema_input_type=str)] = None

    @property
    def is_filtered(self) -> bool:
        return bool(self.model_fields_set - {"limit", "cursor"})


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    next_cursor: str | None


def fetch_page(
    query: Select[*tuple[Any, ...]], request: PageRequest, *, by: Order, item: Callable[..., T]
) -> Page[T]:
    """Runs the query for one page, and makes an item from the columns of each row."""
    page = _page_of(db.session.execute(_one_page(query, request, by)).all(), request)
    return Page([item(*row[:-2]) for row in page.items], page.next_cursor)


def fetch_rows(
    query: Select[*tuple[Any, ...]], request: PageRequest, *, by: Order
) -> Page[Sequence[Any]]:
    """Like `fetch_page`, for plain columns. Each row ends with the two columns of its order."""
    db.session.flush()
    return _page_of(db.session.connection().execute(_one_page(query, request, by)).all(), request)


class PreparedPages:
    """Like `fetch_rows`, by one prepared statement. It needs no transaction."""

    def __init__(self, query: Select[*tuple[Any, ...]], by: Order) -> None:
        is_next = tuple_(*by) < tuple_(bindparam("time"), bindparam("id"))
        self._rows = Prepared(
            lambda: _newest_first(query.where(is_next), by).limit(bindparam("most"))
        )

    def fetch(self, request: PageRequest, **values: object) -> Page[Sequence[Any]]:
        after = (request.cursor or _BEFORE_ALL)._asdict()
        rows = self._rows(most=request.limit + 1, **after, **values)
        return _page_of(rows, request)


def _one_page(
    query: Select[*tuple[Any, ...]], request: PageRequest, by: Order
) -> Select[*tuple[Any, ...]]:
    if request.cursor:
        query = query.where(tuple_(*by) < tuple(request.cursor))
    return _newest_first(query, by).limit(request.limit + 1)


def _newest_first(query: Select[*tuple[Any, ...]], by: Order) -> Select[*tuple[Any, ...]]:
    return query.add_columns(*by).order_by(*(column.desc() for column in by))


def _page_of(rows: Sequence[Sequence[Any]], request: PageRequest) -> Page[Sequence[Any]]:
    shown = rows[: request.limit]
    return Page(shown, Cursor(*shown[-1][-2:]).encode() if len(rows) > len(shown) else None)
