"""The reads of a manager's busiest pages and lists. Building one costs more than running it."""

from collections.abc import Callable, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar, cast
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Executable,
    Exists,
    Integer,
    Result,
    Select,
    Uuid,
    bindparam,
    literal_column,
    true,
)

from portal.companies.access import Access
from portal.companies.models import CompanyInfo
from portal.core.db.paging import Order, Page, PageRequest, PreparedPages, fetch_rows
from portal.core.db.session import any_transaction, db

T = TypeVar("T")

_ANY_COMPANY = cast(CompanyInfo, SimpleNamespace(id=bindparam("this_company", type_=Uuid)))
_ANY_READER = Access.through([], UUID(int=0), _ANY_COMPANY)


class Read(Protocol):
    def __call__(self, access: Access, **values: object) -> Result[*tuple[Any, ...]]: ...


def built_once(build: Callable[[Access], Executable]) -> Read:
    """Makes a function that runs the statement. One serves all who see their whole company.

    So `build` may use only the company's id and the reach. For the time it takes `NOW`, and for
    any other value a `bindparam`.
    """

    def read(access: Access, **values: object) -> Result[*tuple[Any, ...]]:
        if access.is_limited:
            return db.session.execute(build(access), values)
        return db.session.execute(_shared(build), {"this_company": access.company.id, **values})

    return read


def only_checked(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """The condition in a form that no index serves, for a prepared read that must go by its keys.

    Its one plan is made for an average company, and might otherwise read the whole of a large one.
    """
    return condition.is_(true())


def looked_up(query: Select[*tuple[Any, ...]]) -> Exists:
    """EXISTS, tested row by row. PostgreSQL might otherwise read the whole table at the start."""
    return query.offset(literal_column("0", Integer)).exists()


class PlainList:
    """Pages as from `fetch_rows`, with `build` as for `built_once`. It needs no transaction."""

    def __init__(self, build: Callable[[Access], Select[*tuple[Any, ...]]], by: Order) -> None:
        self._build, self._by = build, by

    def page(
        self, access: Access, request: PageRequest, *narrowing: ColumnElement[bool]
    ) -> Page[Sequence[Any]]:
        if not (narrowing or access.is_limited):
            pages: PreparedPages = _shared(self._prepare)
            return pages.fetch(request, this_company=access.company.id)
        with any_transaction():
            query = self._build(access).where(*narrowing)
            return fetch_rows(query, request, by=self._by)

    def _prepare(self, access: Access) -> PreparedPages:
        return PreparedPages(self._build(access), self._by)


@cache
def _shared(build: Callable[[Access], T]) -> T:
    return build(_ANY_READER)
