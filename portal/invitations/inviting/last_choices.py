"""What a manager last chose on the invite form, so that the next form starts from it."""

from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Access, Actor
from portal.companies.models import Role, agent_role_id
from portal.core.db.session import Model, db, references
from portal.invitations.inviting.creating import DEFAULT_DAYS
from portal.invitations.models import Invitation
from portal.invitations.reading.filters import invitations_seen_by


class LastTyped(Model):
    """A manager's last typed invitation. Only a pointer, so erasure has no copy to find."""

    __tablename__ = "last_typed_invitations"

    company_id: Mapped[UUID] = mapped_column(references("companies"), primary_key=True)
    user_id: Mapped[UUID] = mapped_column(references("users"), primary_key=True)
    invitation_id: Mapped[UUID] = mapped_column(references("company_invitations"))


class Choices(NamedTuple):
    role_id: UUID
    days: int = DEFAULT_DAYS
    message: str | None = None
    locale: str | None = None
    office_id: UUID | None = None

    @classmethod
    def of(cls, invitation: Invitation) -> "Choices":
        return cls(
            invitation.target_role_id,
            invitation.days,
            invitation.message,
            invitation.locale,
            invitation.office_id,
        )


def remember_choices(actor: Actor, invitation_id: UUID) -> None:
    latest = {"invitation_id": invitation_id}
    row = insert(LastTyped).values(company_id=actor.company_id, user_id=actor.user_id, **latest)
    db.session.execute(row.on_conflict_do_update("pk_last_typed_invitations", set_=latest))


def last_choices(access: Access) -> Choices:
    """What the manager chose last time, but never a role that manages: an agent could get it."""
    theirs = (LastTyped.company_id == access.company.id, LastTyped.user_id == access.user_id)
    last = (
        select(Invitation, Role)
        .join(LastTyped, LastTyped.invitation_id == Invitation.id)
        .join(Role, Role.id == Invitation.target_role_id)
    )
    for invitation, role in db.session.execute(last.where(*theirs, invitations_seen_by(access))):
        choices = Choices.of(invitation)
        return choices._replace(role_id=agent_role_id()) if role.manages_anything else choices
    return Choices(agent_role_id())
