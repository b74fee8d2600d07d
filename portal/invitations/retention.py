"""What becomes of invitations and their notes in clean-up, erasure and export."""

from sqlalchemy import delete, select, update

from portal.core.db.retention import (
    IDS_ONLY,
    MACHINERY,
    ErasedPerson,
    Export,
    FreeText,
    Table,
    rows_changed,
)
from portal.core.db.session import db, is_one_of
from portal.core.events.log import Event
from portal.invitations.corrections import Correction
from portal.invitations.events import InvitationChanged
from portal.invitations.inviting.last_choices import LastTyped
from portal.invitations.models import Invitation
from portal.invitations.notes import Note
from portal.invitations.reading.counts import EndedCount


def _erase_invitations(person: ErasedPerson) -> int:
    """Clears the rows, which have all ended, and their past events."""
    by_number, by_words = person.invitations_by_number, person.invitations_by_words
    # The full row lock holds off whoever is copying a phone into an SMS.
    theirs = select(Invitation.id).where(is_one_of(Invitation.id, by_number | by_words))
    locked = db.session.scalars(theirs.with_for_update()).all()
    db.session.execute(
        update(Invitation)
        .where(is_one_of(Invitation.id, by_words))
        .values(invitee_name=None, search_key="", account_search_key=None, message=None)
        .values(external_id=None, custom_data=None, redirect_url=None)
    )
    numbered = update(Invitation).where(is_one_of(Invitation.id, by_number))
    db.session.execute(numbered.values(phone_number=person.placeholder))
    about = is_one_of(Event.subject_id, by_number) & (Event.type == InvitationChanged.event_type)
    for event in db.session.scalars(select(Event).where(about)):
        event.payload = event.payload | {"phoneNumber": person.placeholder}
    return len(locked)


def _erase_notes(person: ErasedPerson) -> int:
    return rows_changed(
        delete(Note).where(is_one_of(Note.invitation_id, person.invitations_by_words))
    )


TABLES = [
    Table(
        Invitation,
        erase=_erase_invitations,
        in_one_company=True,
        free_text=[FreeText("message")],
        export=Export(
            "invitations",
            "id phone_number invitee_name external_id target_role_id status invited_by_user_id "
            "accepted_by_user_id created_at expires_at accepted_at declined_at revoked_at "
            "message locale redirect_url send_sms company_key_id office_id manages_office_ids "
            "source",
            "created_at id",
            (Invitation.custom_data.label("metadata"),),
        ),
    ),
    Table(
        Note,
        erase=_erase_notes,
        in_one_company=True,
        free_text=[FreeText("text")],
        export=Export("notes", "id invitation_id author_id text created_at"),
    ),
    Table(Correction, not_erased=IDS_ONLY),
    Table(EndedCount, not_erased=IDS_ONLY, not_exported=MACHINERY),
    Table(LastTyped, not_erased=IDS_ONLY, not_exported=MACHINERY),
]
