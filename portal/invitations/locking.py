"""Row locks on invitations. Of two transitions the second waits, then sees the first's result."""

from uuid import UUID

from sqlalchemy import ColumnElement, Select, select

from portal.core.database import db
from portal.invitations.errors import InvitationNotFound
from portal.invitations.model import Invitation


def locked(*conditions: ColumnElement[bool], skip_locked: bool = False) -> Select[Invitation]:
    return (
        select(Invitation)
        .where(*conditions)
        .with_for_update(key_share=True, skip_locked=skip_locked)
        .execution_options(populate_existing=True)
    )


def lock_invitation(invitation_id: UUID) -> Invitation:
    if invitation := db.session.scalar(locked(Invitation.id == invitation_id)):
        return invitation
    raise InvitationNotFound
