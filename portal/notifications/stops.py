"""The two ways in which a recipient stops our SMS."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from sqlalchemy import String, exists, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.database import Model, db, is_one_of, references
from portal.invitations.answering import decline
from portal.invitations.errors import InvitationExpired, NotPending
from portal.invitations.model import Invitation
from portal.notifications.messages import SCHEMA, Message, cancel_waiting
from portal.notifications.outcomes import Reason


class WrongPerson(Model):
    """Anyone with the link can say it, so it neither declines nor touches other invitations."""

    __tablename__ = "wrong_person_flags"
    __table_args__ = SCHEMA

    invitation_id: Mapped[UUID] = mapped_column(references("company_invitations"), primary_key=True)
    created_at: Mapped[datetime]


class OptOut(Model):
    __tablename__ = "opt_outs"
    __table_args__ = SCHEMA

    phone_number: Mapped[str] = mapped_column(String(32), primary_key=True)
    company_id: Mapped[UUID] = mapped_column(references("companies"), primary_key=True)
    created_at: Mapped[datetime]


def flag_wrong_person(invitation: Invitation) -> None:
    if invitation.is_live:
        flag = insert(WrongPerson).values(invitation_id=invitation.id, created_at=clock.now())
        db.session.execute(flag.on_conflict_do_nothing())
        cancel_waiting(Message.invitation_id == invitation.id, Reason.WRONG_PERSON)


def decline_and_opt_out(user_id: UUID, invitation: Invitation) -> None:
    """Declining checks the phone first. Revoking in the meantime must not undo their wish."""
    with suppress(NotPending, InvitationExpired):
        decline(user_id, invitation.id)
    opt_out = insert(OptOut).values(
        phone_number=invitation.phone_number,
        company_id=invitation.company_id,
        created_at=clock.now(),
    )
    db.session.execute(opt_out.on_conflict_do_nothing())
    to_them = Message.phone_number == invitation.phone_number
    cancel_waiting(to_them & (Message.company_id == invitation.company_id), Reason.OPTED_OUT)


def stops_on(invitations: Sequence[Invitation]) -> dict[UUID, Reason]:
    """Why each of them that is stopped is so."""
    opted_out = exists().where(
        OptOut.phone_number == Invitation.phone_number, OptOut.company_id == Invitation.company_id
    )
    flagged = exists().where(WrongPerson.invitation_id == Invitation.id)
    these = is_one_of(Invitation.id, [invitation.id for invitation in invitations])
    rows = db.session.execute(select(Invitation.id, opted_out, flagged).where(these))
    return {
        id_: Reason.OPTED_OUT if is_opted_out else Reason.WRONG_PERSON
        for id_, is_opted_out, is_flagged in rows
        if is_opted_out or is_flagged
    }
