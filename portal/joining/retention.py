"""What becomes of join links and requests in clean-up, erasure and export."""

from sqlalchemy import update

from portal.core.db.retention import A_COMPANYS_OWN, ErasedPerson, Export, Table, rows_changed
from portal.joining.asking import withdraw_all
from portal.joining.models import JoinLink, JoinRequest


def _erase_requests(person: ErasedPerson) -> int:
    from_their_number = person.had(JoinRequest.phone_number, JoinRequest.created_at)
    by_account = person.user_id and not person.company_id  # a company knows only the number
    theirs = JoinRequest.user_id == person.user_id if by_account else from_their_number
    theirs &= person.here(JoinRequest.company_id)
    withdraw_all(theirs)
    return rows_changed(
        update(JoinRequest).where(theirs).values(name=None, phone_number=person.placeholder)
    )


TABLES = [
    Table(
        JoinLink,
        not_erased=A_COMPANYS_OWN,
        export=Export(
            "join-links",
            "id name target_role_id office_id max_requests created_at expires_at deleted_at",
        ),
    ),
    Table(
        JoinRequest,
        erase=_erase_requests,
        in_one_company=True,
        export=Export(
            "join-requests",
            "id join_link_id office_id name phone_number status invitation_id created_at",
            "created_at id",
        ),
    ),
]
