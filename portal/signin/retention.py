"""What becomes of checks by call in clean-up, erasure and export."""

from sqlalchemy import delete

from portal.core.db.retention import ErasedPerson, Table, older_than, rows_changed
from portal.signin.by_call import CallCheck


def _erase_checks(person: ErasedPerson) -> int:
    return rows_changed(delete(CallCheck).where(CallCheck.phone_number == person.phone))


TABLES = [Table(CallCheck, spent=older_than(CallCheck.ends_at, hours=1), erase=_erase_checks)]
