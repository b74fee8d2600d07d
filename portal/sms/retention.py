"""What becomes of SMS, stops and complaints in clean-up, erasure and export."""

from sqlalchemy import ColumnElement, delete, update

from portal.core import clock
from portal.core.db.retention import (
    A_COMPANYS_OWN,
    IDS_ONLY,
    MACHINERY,
    ErasedPerson,
    Export,
    FreeText,
    Table,
    older_than,
    rows_changed,
)
from portal.core.db.session import after_commit, is_one_of
from portal.settings import current_settings
from portal.sms.complaints import Complaint
from portal.sms.models import IS_QUEUED, Message, cancel_waiting
from portal.sms.outcomes import Reason
from portal.sms.providers.file import erase_from_sms_file
from portal.sms.sender.attempts import Attempt
from portal.sms.sender.holds import Hold
from portal.sms.stops import OptOut, WrongPerson


def _erase_messages(person: ErasedPerson) -> int:
    """Wipes the SMS about the person's invitations, and others sent while the number was theirs."""
    theirs = person.had(Message.phone_number, Message.created_at) & Message.invitation_id.is_(None)
    theirs &= person.here(Message.company_id)
    theirs |= is_one_of(Message.invitation_id, person.invitations_by_number)
    cancel_waiting(theirs, Reason.ENDED)
    rows_changed(update(Message).where(theirs, ~IS_QUEUED).values(check_at=None))
    # One in mid-send may come back for another try, which must not go to the placeholder.
    rows_changed(update(Message).where(theirs, IS_QUEUED).values(stale_at=clock.now()))
    data_dir = current_settings().data_dir
    phones = () if person.company_id else person.phones  # a line names no company
    after_commit(lambda: erase_from_sms_file(data_dir, phones, person.invitations_by_number))
    wiped = (
        update(Message)
        .where(theirs)
        .values(text=None, asked_from=None, challenge=None, code_hash=None)
    )
    return rows_changed(wiped.values(phone_number=person.placeholder))


def _erase_stops(person: ErasedPerson) -> int:
    return rows_changed(delete(OptOut).where(person.had(OptOut.phone_number, OptOut.created_at)))


def _spent_codes() -> ColumnElement[bool]:
    return Message.company_id.is_(None) & older_than(Message.created_at, days=7)()


TABLES = [
    Table(
        Message,
        spent=_spent_codes,
        erase=_erase_messages,
        in_one_company=True,
        export=Export(
            "sms",
            "id invitation_id kind status reason parts created_at sent_at",
            "status invitation_id id",  # so one whose status moves on meanwhile may come twice
        ),
    ),
    Table(
        OptOut,
        erase=_erase_stops,
        export=Export("sms-stops", "phone_number reason created_at", "phone_number"),
    ),
    Table(
        Complaint,
        free_text=[FreeText("evidence")],
        not_erased=A_COMPANYS_OWN,
        not_exported="It is for the operator",
    ),
    Table(WrongPerson, not_erased=IDS_ONLY),
    Table(Attempt, not_erased=MACHINERY),
    Table(Hold, not_erased=MACHINERY, not_exported=MACHINERY),
]
