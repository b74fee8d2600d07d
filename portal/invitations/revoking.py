"""The company takes an invitation back."""

from uuid import UUID

from sqlalchemy import ColumnElement

from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.locks import Lock
from portal.companies.models import Permission
from portal.core.errors import Forbidden
from portal.invitations.answering import Resolved
from portal.invitations.events import record_transitions
from portal.invitations.in_bulk import states_of, store
from portal.invitations.models import IS_PENDING, Invitation, lock_invitation, locked
from portal.invitations.reading.queries import company_id_of, count_where


def revoke(actor: Actor, invitation_id: UUID) -> Resolved:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
    if not count_where(access, Invitation.id == invitation_id):  # INV-CI5
        company_id_of(invitation_id)  # one that does not exist is not found, not forbidden
        raise Forbidden
    invitation = lock_invitation(invitation_id)
    resolved = invitation.revoke(actor.user_id)
    record_transitions([invitation], actor.user_id)
    return Resolved(invitation_id=resolved.id, status=resolved.status)


def revoke_all(
    company_id: UUID, which: ColumnElement[bool], actor_id: UUID | None, cause: str | None
) -> int:
    """Revokes those that match. The caller has checked permission and locked the company."""
    pending = states_of(locked(Invitation.company_id == company_id, IS_PENDING, which))
    live = [invitation for invitation in pending if invitation.is_live]
    for invitation in live:
        invitation.revoke(actor_id)
    store(live)
    record_transitions(live, actor_id, cause)
    return len(live)
