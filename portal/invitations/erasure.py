"""Takes a person's phone and name out of invitations and their events."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import ColumnElement, delete, select, update

from portal.accounts.users import User
from portal.core.database import db, is_one_of
from portal.core.events import Event
from portal.invitations.model import Invitation, Status, answered_by
from portal.invitations.notes import Note


def invitations_of(phones: Collection[str], user: User | None) -> ColumnElement[bool]:
    """Also those that they answered under any other number."""
    to_them = is_one_of(Invitation.phone_number, phones)
    return to_them | answered_by(user.id) if user else to_them


def erase_from_invitations(which: ColumnElement[bool], placeholder: str) -> list[UUID]:
    """For ended ones only. The full row lock holds off whoever is copying a phone into an SMS."""
    ended = select(Invitation.id).where(which, Invitation.status != Status.PENDING)
    ids = list(db.session.scalars(ended.with_for_update()))
    db.session.execute(
        update(Invitation)
        .where(is_one_of(Invitation.id, ids))
        .values(
            phone_number=placeholder,
            invitee_name=None,
            search_key="",
            account_search_key=None,
            external_id=None,
            custom_data=None,
            message=None,
            redirect_url=None,
        )
    )
    db.session.execute(delete(Note).where(is_one_of(Note.invitation_id, ids)))
    for event in db.session.scalars(select(Event).where(is_one_of(Event.subject_id, ids))):
        event.payload = event.payload | {"phoneNumber": placeholder}
    return ids
