"""A stop covers one phone and one company, until whoever proves the phone lifts it (rule 10)."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from typing import Protocol
from uuid import UUID

from sqlalchemy import String, any_, bindparam, delete, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.events import PersonChange, record_person_change
from portal.accounts.users import get_user
from portal.companies.models import Company
from portal.core import clock
from portal.core.db.session import LongArray, Model, db, is_one_of, references
from portal.invitations.answering import decline
from portal.invitations.errors import InvitationExpired, NotPending
from portal.invitations.models import Invitation, lock_invitation
from portal.sms.models import SCHEMA, Message, cancel_waiting
from portal.sms.outcomes import Reason


class Addressed(Protocol):
    """What a company has addressed to a phone: an invitation, a staff record or a request."""

    @property
    def id(self) -> UUID: ...
    @property
    def company_id(self) -> UUID: ...
    @property
    def phone_number(self) -> str: ...


class WrongPerson(Model):
    """History: on which invitation "this is not me" was said, and when."""

    __tablename__ = "wrong_person_flags"
    __table_args__ = SCHEMA

    invitation_id: Mapped[UUID] = mapped_column(references("company_invitations"), primary_key=True)
    created_at: Mapped[datetime]


class OptOut(Model):
    """A stop that is in force."""

    __tablename__ = "opt_outs"
    __table_args__ = SCHEMA

    phone_number: Mapped[str] = mapped_column(String(32), primary_key=True)
    company_id: Mapped[UUID] = mapped_column(references("companies"), primary_key=True)
    reason: Mapped[Reason] = mapped_column(server_default=Reason.OPTED_OUT.value)
    created_at: Mapped[datetime]


STOPS_THE_INVITATION = (OptOut.phone_number == Invitation.phone_number) & (
    OptOut.company_id == Invitation.company_id
)
_ON_PHONES = (
    select(OptOut.phone_number, OptOut.reason)
    .where(
        OptOut.company_id == bindparam("company"),
        OptOut.phone_number == any_(bindparam("phones", type_=LongArray(String))),
    )
    .execution_options(prepare=True)
)


def flag_wrong_person(invitation: Invitation) -> None:
    """Stops the SMS for "this is not me".

    Anyone with the link can say it, so it declines nothing.
    """
    invitation = lock_invitation(invitation.id)  # or a phone being erased could be copied
    if invitation.can_be_disowned:
        flag = insert(WrongPerson).values(invitation_id=invitation.id, created_at=clock.now())
        db.session.execute(flag.on_conflict_do_nothing())
        stop_because_of(invitation, Reason.WRONG_PERSON)


def decline_and_opt_out(user_id: UUID, invitation: Invitation) -> None:
    """Declines, which checks the phone, and stops the SMS even if the invitation has ended."""
    with suppress(NotPending, InvitationExpired):
        decline(user_id, invitation.id)
    stop_because_of(invitation, Reason.OPTED_OUT)


def lift_stop(user_id: UUID, company_id: UUID) -> bool:
    """Lifts the stop, and says whether there was one. SMS that it cancelled stay cancelled."""
    if was_stopped := end_stop(get_user(user_id).phone_number, company_id):
        record_person_change(PersonChange.STOP_LIFTED, user_id, [company_id])
    return was_stopped


def end_stop(phone: str, company_id: UUID) -> bool:
    lifted = delete(OptOut).where(OptOut.phone_number == phone, OptOut.company_id == company_id)
    return db.session.scalar(lifted.returning(OptOut.reason)) is not None


def stops_by_invitation(invitation_ids: Collection[UUID]) -> dict[UUID, Reason]:
    query = select(Invitation.id, OptOut.reason).join(OptOut, STOPS_THE_INVITATION)
    return dict(db.session.execute(query.where(is_one_of(Invitation.id, invitation_ids))).all())


def stops_by_phone(company_id: UUID, phones: Collection[str]) -> dict[str, Reason]:
    return dict(
        db.session.execute(_ON_PHONES, {"company": company_id, "phones": list(phones)}).all()
    )


def companies_stopped_by(phone: str) -> list[Company]:
    query = select(Company).join(OptOut).where(OptOut.phone_number == phone)
    return list(db.session.scalars(query.order_by(OptOut.created_at)))


def stop_because_of(offer: Addressed, reason: Reason) -> None:
    begin_stop(offer.phone_number, offer.company_id, reason)
    record_person_change(PersonChange.STOPPED, offer.id, [offer.company_id])


def begin_stop(phone: str, company_id: UUID, reason: Reason) -> None:
    stop = insert(OptOut).values(
        phone_number=phone, company_id=company_id, reason=reason, created_at=clock.now()
    )
    unproven = OptOut.reason == Reason.WRONG_PERSON  # gives way to the word of the phone's owner
    db.session.execute(
        stop.on_conflict_do_update(
            constraint="pk_opt_outs", set_={"reason": reason}, where=unproven
        )
    )
    cancel_waiting((Message.phone_number == phone) & (Message.company_id == company_id), reason)
