"""The invitee accepts or declines."""

from uuid import UUID

from portal.accounts.users import User, get_user, lock_user
from portal.companies.access import Lock, get_company
from portal.companies.memberships import Particulars, admit
from portal.companies.models import Company
from portal.companies.roles import invitable_role
from portal.companies.spells import CameBy
from portal.core.database import db
from portal.core.documents import Document
from portal.core.statements import run
from portal.invitations.account_names import note_account_name
from portal.invitations.errors import InvitationNotFound
from portal.invitations.events import record_transitions
from portal.invitations.locking import lock_invitation
from portal.invitations.model import Invitation, Status


class Resolved(Document):
    invitation_id: UUID
    status: Status


class Accepted(Resolved):
    company_id: UUID
    membership_id: UUID


def accept(user_id: UUID, invitation_id: UUID) -> Accepted:
    company, user, invitation = _lock_in_order(user_id, invitation_id)
    resolved = invitation.accept(user)
    company.require_open_to_agents()
    role = invitable_role(company.id, invitation.target_role_id)

    user.become_agent()
    record_transitions([invitation], user.id)
    membership = admit(
        company,
        user,
        role.id,
        invitation_id=resolved.id,
        actor_id=user.id,
        invited_as=invitation.invitee_name,
        given=Particulars(
            invitation.external_id,
            invitation.custom_data,
            invitation.office_id,
            invitation.manages_office_ids,
            CameBy(invitation.recruiter_id, invitation.source),
        ),
    )
    note_account_name(user)
    return Accepted(
        invitation_id=resolved.id,
        status=resolved.status,
        company_id=company.id,
        membership_id=membership.id,
    )


def decline(user_id: UUID, invitation_id: UUID) -> Resolved:
    _, user, invitation = _lock_in_order(user_id, invitation_id)
    resolved = invitation.decline(user)
    record_transitions([invitation], user.id)
    return Resolved(invitation_id=resolved.id, status=resolved.status)


def company_of(invitation_id: UUID) -> UUID | None:
    query = "SELECT company_id FROM identity.company_invitations WHERE id = %(id)s"
    return next((company_id for (company_id,) in run(query, id=invitation_id)), None)


def _lock_in_order(user_id: UUID, invitation_id: UUID) -> tuple[Company, User, Invitation]:
    unlocked = db.session.get(Invitation, invitation_id)
    if unlocked is None:
        raise InvitationNotFound
    unlocked.require_addressed_to(get_user(user_id))  # whoever merely has the link locks nothing
    company = get_company(unlocked.company_id, Lock.SHARED)
    return company, lock_user(user_id), lock_invitation(invitation_id)
