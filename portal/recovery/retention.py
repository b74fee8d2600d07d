"""What becomes of requests about a lost phone in clean-up, erasure and export."""

from sqlalchemy import delete

from portal.core.db.retention import ErasedPerson, Export, Table, older_than, rows_changed
from portal.recovery.lost_phone import RecoveryRequest


def _erase_requests(person: ErasedPerson) -> int:
    for_their_number = person.had(RecoveryRequest.phone_number, RecoveryRequest.created_at)
    theirs = (RecoveryRequest.user_id == person.user_id) | for_their_number
    return rows_changed(
        delete(RecoveryRequest).where(theirs, person.here(RecoveryRequest.company_id))
    )


TABLES = [
    Table(
        RecoveryRequest,
        spent=older_than(RecoveryRequest.expires_at, days=30),
        erase=_erase_requests,
        in_one_company=True,
        export=Export(
            "recovery-requests", "id user_id phone_number status vouched_by_user_id created_at"
        ),
    )
]
