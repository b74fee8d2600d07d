"""What managers write to each other about an invitation. The invitee never sees it."""

from datetime import datetime, timedelta
from uuid import UUID, uuid4

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.locks import Lock
from portal.companies.models import Permission
from portal.core import clock
from portal.core.db.session import Model, db, references
from portal.core.documents import Paragraphs, Request
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.core.phones import is_erased
from portal.invitations.reading.queries import get_visible_invitation

MAX_NOTES = 50
REPEAT_WINDOW = timedelta(minutes=10)  # later, "No answer" is about another call


class Note(Model):
    __tablename__ = "invitation_notes"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"), index=True)
    invitation_id: Mapped[UUID] = mapped_column(references("company_invitations"), index=True)
    author_id: Mapped[UUID] = mapped_column(references("users"))
    text: Mapped[str]
    created_at: Mapped[datetime]


class NoteRequest(Request):
    text: Paragraphs = None


def add_note(actor: Actor, invitation_id: UUID, fields: object) -> None:
    """Adds a note. The same words again, from an old page, add nothing."""
    authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
    invitation = get_visible_invitation(actor, invitation_id).invitation
    if (text := NoteRequest.read(fields).text) is None:
        raise InvalidInput.at("text", gettext("Fill this in"))
    earlier, now = notes_on(invitation_id), clock.now()
    recent = (note for note in earlier if clock.is_recent(note.created_at, REPEAT_WINDOW))
    if any((note.author_id, note.text) == (actor.user_id, text) for note in recent):
        return
    if len(earlier) >= MAX_NOTES or is_erased(invitation.phone_number):
        raise InvalidInput.at("text", gettext("This invitation takes no more notes"))
    about = {"company_id": actor.company_id, "invitation_id": invitation_id}
    db.session.add(Note(**about, author_id=actor.user_id, text=text, created_at=now))


def delete_note(actor: Actor, invitation_id: UUID, note_id: UUID) -> None:
    """Deletes a note, if it is the actor's own."""
    get_visible_invitation(actor, invitation_id)
    own = (Note.invitation_id == invitation_id, Note.author_id == actor.user_id)
    db.session.execute(delete(Note).where(Note.id == note_id, *own))


def move_notes(from_id: UUID, to_id: UUID) -> None:
    """Takes an invitation's notes along to the one that replaces it."""
    db.session.execute(
        update(Note).where(Note.invitation_id == from_id).values(invitation_id=to_id)
    )


def notes_on(invitation_id: UUID) -> list[Note]:
    query = select(Note).where(Note.invitation_id == invitation_id)
    return list(db.session.scalars(query.order_by(Note.created_at)))
