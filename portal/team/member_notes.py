"""A member's invitations, and the managers' notes on them."""

from uuid import UUID

from sqlalchemy import exists, or_, select

from portal.accounts.users import accounts_merged_into
from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.members.queries import Member, get_member
from portal.companies.models import Permission
from portal.core.db.session import db
from portal.invitations.corrections import Correction
from portal.invitations.errors import InvitationNotFound
from portal.invitations.models import IS_ANSWERED, Invitation, answered_by
from portal.invitations.notes import Note, add_note, delete_note
from portal.invitations.reading.filters import invitations_seen_by


def invitations_to(access: Access, member: Member) -> list[UUID]:
    """Gives, newest first, those that they answered and the unanswered ones to their number.

    One that was corrected to another number was meant for someone else.
    """
    is_corrected = exists().where(Correction.invitation_id == Invitation.id)
    unanswered = (Invitation.phone_number == member.phone_number) & ~IS_ANSWERED & ~is_corrected
    query = select(Invitation.id).where(
        invitations_seen_by(access), or_(*map(answered_by, _accounts_of(member)), unanswered)
    )
    return list(db.session.scalars(query.order_by(Invitation.created_at.desc())))


def notes_on_each(invitation_ids: list[UUID]) -> list[Note]:
    query = select(Note).where(Note.invitation_id.in_(invitation_ids))
    return list(db.session.scalars(query.order_by(Note.created_at)))


def home_of_notes(member: Member, invitation_ids: list[UUID]) -> UUID | None:
    """Gives the invitation that takes new notes: the one that they joined by, if it is seen."""
    joined_by = member.membership.invitation_id
    return joined_by if joined_by in invitation_ids else None


def add_member_note(actor: Actor, user_id: UUID, fields: object) -> None:
    access, member = authorize(actor, Permission.MANAGE_USERS), get_member(actor, user_id)
    if (home := home_of_notes(member, invitations_to(access, member))) is None:
        raise InvitationNotFound
    add_note(actor, home, fields)


def delete_member_note(actor: Actor, user_id: UUID, note_id: UUID) -> None:
    access, member = authorize(actor, Permission.MANAGE_USERS), get_member(actor, user_id)
    for note in notes_on_each(invitations_to(access, member)):
        if note.id == note_id:
            delete_note(actor, note.invitation_id, note_id)


def _accounts_of(member: Member) -> list[UUID]:
    own = member.access.user_id
    return [own, *(merged.id for merged in accounts_merged_into(own))]
