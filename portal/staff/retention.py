"""What becomes of staff records in erasure and export."""

from sqlalchemy import ColumnElement

from portal.companies.members.staff_records import (
    IS_LISTED,
    StaffRecord,
    StaffStatus,
    end_records,
    lock_records,
)
from portal.core.db.retention import ErasedPerson, Export, Table


def _erase_records(person: ErasedPerson) -> int:
    """Ends their records and clears the number.

    A record is whose the number was at the time, unless an account has claimed it: by any answer
    or, as far as one company can tell, only by confirming.
    """
    is_claimed: ColumnElement[bool] = StaffRecord.user_id.is_not(None)
    if person.company_id:
        is_claimed = StaffRecord.status == StaffStatus.CONFIRMED
    theirs = person.had(StaffRecord.phone_number, StaffRecord.created_at) & ~is_claimed
    if person.user_id:
        theirs |= is_claimed & (StaffRecord.user_id == person.user_id)
    theirs &= person.here(StaffRecord.company_id)
    end_records(lock_records(theirs, IS_LISTED), StaffStatus.REMOVED, None)
    for staff in (records := lock_records(theirs)):
        staff.phone_number = person.placeholder
    return len(records)


TABLES = [
    Table(
        StaffRecord,
        erase=_erase_records,
        in_one_company=True,
        export=Export(
            "staff-records",
            "id phone_number status name target_role_id office_id external_id email joined_at "
            "created_at ended_at",
            "status joined_at id",
        ),
    )
]
