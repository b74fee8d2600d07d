"""Reads that a manager's busiest pages make each time. Building one costs more than running it."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any, Protocol, cast
from uuid import UUID

from sqlalchemy import Executable, Result, Uuid, bindparam

from portal.companies.access import Access
from portal.companies.models import CompanyInfo
from portal.core.db.session import db

_ANY_COMPANY = cast(CompanyInfo, SimpleNamespace(id=bindparam("this_company", type_=Uuid)))
_ANY_READER = Access.through([], UUID(int=0), _ANY_COMPANY)


class Read(Protocol):
    def __call__(self, access: Access, **values: object) -> Result[*tuple[Any, ...]]: ...


def built_once(build: Callable[[Access], Executable]) -> Read:
    """Makes a function that runs the statement. One serves all who see their whole company.

    So `build` may use only the company's id and the reach. For the time it takes `NOW`, and for
    any other value a `bindparam`.
    """
    shared = cache(lambda: build(_ANY_READER))

    def read(access: Access, **values: object) -> Result[*tuple[Any, ...]]:
        if access.is_limited:
            return db.session.execute(build(access), values)
        return db.session.execute(shared(), {"this_company": access.company.id, **values})

    return read
