"""What becomes of a CRM's connection and matches in clean-up, erasure and export."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, select

from portal.companies.members.staff_records import IS_WAITING, StaffRecord
from portal.core import clock
from portal.core.db.retention import (
    A_COMPANYS_OWN,
    IDS_ONLY,
    ErasedPerson,
    Export,
    Table,
    older_than,
    rows_changed,
)
from portal.crm.models import Connection, Link, StaffMatch

_DAYS_TO_SAVE_THE_LIST = 30


def _is_nobodys() -> ColumnElement[bool]:
    """Picks the matches of people who were never saved as staff, or have been taken off."""
    is_awaited = exists().where(
        StaffRecord.id == StaffMatch.staff_record_id,
        IS_WAITING | (StaffRecord.ended_at > clock.now() - timedelta(days=1)),
    )
    return older_than(StaffMatch.created_at, days=_DAYS_TO_SAVE_THE_LIST)() & ~is_awaited


def _erase_matches(person: ErasedPerson) -> int:
    connections = select(Connection.id).where(person.here(Connection.company_id))
    theirs = person.had(StaffMatch.phone_number, StaffMatch.created_at)
    return rows_changed(delete(StaffMatch).where(theirs, StaffMatch.connection_id.in_(connections)))


TABLES = [
    Table(
        Connection,
        not_erased=A_COMPANYS_OWN,
        export=Export("crm", "id kind host departments created_at"),
    ),
    Table(Link, not_erased=IDS_ONLY),
    Table(StaffMatch, spent=_is_nobodys, erase=_erase_matches, in_one_company=True),
]
