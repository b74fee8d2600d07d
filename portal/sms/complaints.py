"""A person reports an invitation or a staff record to the operator. Pages call it a report.

The company holds the link too, so nothing that it can see may depend on one. To it a report
is "this is not me".
"""

import enum
from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from sqlalchemy import Index, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.locks import Lock, get_company
from portal.companies.models import Company, CompanyInfo
from portal.core import clock
from portal.core.db.session import Model, db, references
from portal.core.documents import Request
from portal.invitations.models import Invitation
from portal.sms.models import SCHEMA, Message, lock_waiting
from portal.sms.outcomes import Reason
from portal.sms.stops import flag_wrong_person

ENOUGH_TO_PAUSE = 3  # in a day


class Grounds(enum.StrEnum):
    UNWANTED = "Unwanted"
    FRAUD = "Fraud"
    OTHER = "Other"


class Complaint(Model):
    __tablename__ = "complaints"
    __table_args__ = (
        Index(
            "ix_complaints_open", "company_id", "created_at", postgresql_where="reviewed_at IS NULL"
        ),
        SCHEMA,
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    # It is about one of these two.
    invitation_id: Mapped[UUID | None] = mapped_column(
        references("company_invitations"), unique=True
    )
    staff_record_id: Mapped[UUID | None] = mapped_column(references("staff_records"), unique=True)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    grounds: Mapped[Grounds]
    evidence: Mapped[str]  # the company's own words at the time, which it can change afterwards
    created_at: Mapped[datetime]
    reviewed_at: Mapped[datetime | None]


IS_OPEN = Complaint.reviewed_at.is_(None)


class ComplaintRequest(Request):
    grounds: Grounds = Grounds.OTHER


def complain(invitation: Invitation, fields: object) -> None:
    """Records one complaint for an invitation, live or not, so revoking shields no sender."""
    grounds = ComplaintRequest.read(fields).grounds
    company = get_company(invitation.company_id, Lock.EXCLUSIVE)
    flag_wrong_person(invitation)
    file_complaint(company, grounds, invitation_id=invitation.id)


def file_complaint(company: CompanyInfo, grounds: Grounds, **subject: UUID) -> None:
    """Stores it, and pauses an unverified company's SMS after a few. The company is locked."""
    now = clock.now()
    words = (company.name, company.welcome_text, company.website, company.next_url)
    evidence = "\n".join(filter(None, words))
    about = {**subject, "company_id": company.id, "evidence": evidence}
    db.session.execute(
        insert(Complaint).values(**about, grounds=grounds, created_at=now).on_conflict_do_nothing()
    )
    today = select(func.count()).where(
        Complaint.company_id == company.id, IS_OPEN, Complaint.created_at > now - timedelta(days=1)
    )
    if not company.is_verified and db.session.scalars(today).one() >= ENOUGH_TO_PAUSE:
        db.session.execute(
            update(Company).where(Company.id == company.id).values(sms_are_paused=True)
        )


def open_complaints(company_id: UUID) -> Sequence[Complaint]:
    query = select(Complaint).where(Complaint.company_id == company_id, IS_OPEN)
    return db.session.scalars(query.order_by(Complaint.created_at.desc())).all()


def wake_paused_sms(company_id: UUID) -> None:
    paused = (Message.company_id == company_id) & (Message.reason == Reason.PAUSED)
    for message in lock_waiting(paused):
        message.postpone(clock.now(), None)
