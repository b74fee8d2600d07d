"""Keeps accepted invitations searchable by the account's name, with no join at search time."""

from uuid import UUID

from sqlalchemy import select, update

from portal.accounts.users import NameRequest, User, lock_user
from portal.companies.member_changes import rename_member
from portal.companies.models import Membership, MembershipStatus
from portal.core.database import db
from portal.invitations.model import Invitation, Status, answered_by


def rename_user(user_id: UUID, request: NameRequest) -> None:
    user = lock_user(user_id)
    rename_member(user, request.name)
    note_account_name(user)


def note_account_name(user: User) -> None:
    """A company that the person has left keeps the name that it knew. The user is locked."""
    employers = select(Membership.company_id).where(
        Membership.user_id == user.id, Membership.status == MembershipStatus.ACTIVE
    )
    accepted = answered_by(user.id) & (Invitation.status == Status.ACCEPTED)
    db.session.execute(
        update(Invitation)
        .where(accepted, Invitation.company_id.in_(employers))
        .values(account_search_key=user.search_key),
        execution_options={"synchronize_session": False},
    )
