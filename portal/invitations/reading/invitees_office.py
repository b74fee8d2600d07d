"""Which office an invitee is told that they join."""

from uuid import UUID

from sqlalchemy import select

from portal.companies.models import Membership, MembershipStatus, Office
from portal.core.db.session import db
from portal.invitations.models import Invitation, Status


def office_joined_by(invitation: Invitation, invitee_id: UUID | None) -> str | None:
    """The office's name. A member keeps their own, which is told only to them, once signed in."""
    office_id = invitation.office_id if invitation.status is Status.PENDING else None
    if invitee_id:
        own = select(Membership.office_id).where(
            Membership.company_id == invitation.company_id,
            Membership.user_id == invitee_id,
            Membership.status == MembershipStatus.ACTIVE,
        )
        office_id = db.session.scalar(own) or office_id
    return db.session.get_one(Office, office_id).name if office_id else None
