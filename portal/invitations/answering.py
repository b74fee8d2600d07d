"""The invitee accepts or declines. `Invitation` itself checks the phone and the deadline."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import update

from portal.accounts.users import NameRequest, User, UserType, get_user, lock_user, set_type
from portal.companies.access import Lock, get_company
from portal.companies.members.events import rename_member
from portal.companies.members.history import CameBy
from portal.companies.members.memberships import Particulars, admit
from portal.companies.models import CompanyInfo
from portal.companies.roles.definitions import invitable_role
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.db.statements import run
from portal.core.documents import Document
from portal.invitations.errors import InvitationNotFound
from portal.invitations.events import record_transitions
from portal.invitations.models import IS_PENDING, Invitation, Status, lock_invitation
from portal.invitations.reading.search import note_account_name
from portal.paperwork.agreeing import NO_REPLY, PersonsReply, take_on_joining


class Resolved(Document):
    invitation_id: UUID
    status: Status


class Accepted(Resolved):
    company_id: UUID
    membership_id: UUID


def accept(
    user_id: UUID, invitation_id: UUID, reply: PersonsReply = NO_REPLY, named: object = None
) -> Accepted:
    """An account with no name takes the one in `named`, so that its receipts carry it."""
    company, user, invitation = _lock_in_order(user_id, invitation_id)
    resolved = invitation.accept(user)
    company.require_open_to_agents()
    role = invitable_role(company.id, invitation.target_role_id)
    if named is not None and user.name is None:
        rename_member(user, NameRequest.read(named).name)

    record_transitions([invitation], user.id, preceded_by=set_type(user, UserType.AGENT))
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
            invitation.new_person_since,
        ),
    )
    take_on_joining(company, user, membership, reply)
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


def note_signed_in(invitation_ids: Collection[UUID]) -> None:
    """Notes that the person has proven the phone, on the invitation's page or by a join link."""
    waiting = update(Invitation).where(is_one_of(Invitation.id, invitation_ids), IS_PENDING)
    db.session.execute(waiting.filter_by(signed_in_at=None).values(signed_in_at=clock.now()))


def company_of(invitation_id: UUID) -> UUID | None:
    query = "SELECT company_id FROM identity.company_invitations WHERE id = %(id)s"
    return next((company_id for (company_id,) in run(query, id=invitation_id)), None)


def _lock_in_order(user_id: UUID, invitation_id: UUID) -> tuple[CompanyInfo, User, Invitation]:
    unlocked = db.session.get(Invitation, invitation_id)
    if unlocked is None:
        raise InvitationNotFound
    unlocked.require_addressed_to(get_user(user_id))  # whoever merely has the link locks nothing
    company = get_company(unlocked.company_id, Lock.SHARED)
    return company, lock_user(user_id), lock_invitation(invitation_id)
