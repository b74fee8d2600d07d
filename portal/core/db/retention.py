"""How a feature says what becomes of each of its tables: in clean-up, erasure and export.

It lists them as `TABLES` in its own `retention.py`. A test fails for a table that is left out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Delete, Update, true
from sqlalchemy.orm import QueryableAttribute

from portal.core import clock
from portal.core.db.session import Model, db

IDS_ONLY = "It holds ids and times, which name nobody once their account is erased"
A_COMPANYS_OWN = "Its words are the company's own, and about no person"
MACHINERY = "It serves the portal's own work, and tells nothing of the company or of a person"

Column = QueryableAttribute[Any]


class ErasedPerson(NamedTuple):
    user_id: UUID | None
    phone: str
    phones: frozenset[str]  # with earlier ones that nobody else has had since
    placeholder: str  # goes where a phone was
    # True of a row whose phone, in the first column, was theirs at the time in the second.
    had: Callable[[Column, Column], ColumnElement[bool]]
    invitations_by_number: frozenset[UUID] = frozenset()
    invitations_by_words: frozenset[UUID] = frozenset()
    company_id: UUID | None = None  # if they are erased in that company alone

    def here(self, company_id: Column) -> ColumnElement[bool]:
        """True of a row that this erasure may touch."""
        return company_id == self.company_id if self.company_id else true()


class FreeText(NamedTuple):
    """Names of columns: of text in which anyone's number may be typed, and of whose and when."""

    text: str
    company_id: str = "company_id"
    written_at: str | None = "created_at"  # none for what speaks of the present


class Export(NamedTuple):
    """A file in a company's export. It names its columns, so a new one does not leave by itself."""

    name: str
    columns: str
    order: str = "id"  # unique, and the order of an index where the table is long
    more: tuple[ColumnElement[Any], ...] = ()
    rows_of: Callable[[UUID], ColumnElement[bool]] | None = None  # if not by `company_id`


@dataclass(frozen=True)
class Table:
    model: type[Model]
    spent: Callable[[], ColumnElement[bool]] | None = None  # the rows that clean-up deletes
    erase: Callable[[ErasedPerson], int] | None = None  # gives the number of rows
    in_one_company: bool = False  # `erase` keeps to `person.here`, so a company's erasure runs it
    erase_first: bool = False  # slow, so before any company is locked and invitations are known
    free_text: Sequence[FreeText] = ()
    export: Export | None = None
    not_erased: str = ""  # why, if it has neither `erase` nor `spent`
    not_exported: str = ""  # why, if it has a company and no `export`


def older_than(time: Column, **span: float) -> Callable[[], ColumnElement[bool]]:
    return lambda: time < clock.now() - timedelta(**span)


def rows_changed(statement: Update | Delete) -> int:
    db.session.flush()
    return db.session.connection().execute(statement).rowcount
