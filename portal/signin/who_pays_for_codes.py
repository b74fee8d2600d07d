"""Whose allowance pays for a sign-in code to a phone that has no account."""

from collections.abc import Sequence

from sqlalchemy import select

from portal.companies.members.staff_records import IS_WAITING, StaffRecord
from portal.companies.models import Company, CompanyInfo
from portal.core.db.quotas import DailyQuota
from portal.core.db.session import db
from portal.invitations.models import Invitation, Status, has_status
from portal.sms.models import MessageKind

CODES_PER_UNVERIFIED_INVITE = 3


def kind_of_code_for_invitee(phone: str) -> MessageKind | None:
    """None if no code may go. Anyone can start a company, so its invitations buy only a few."""
    inviters = inviters_of(phone)
    if any(company.is_verified for company in inviters):
        return MessageKind.CODE
    for company in inviters:
        if company.is_active and codes_of(company).take(1):
            return MessageKind.SIGN_UP
    return None


def codes_of(company: CompanyInfo) -> DailyQuota:
    """To phones for which only this company vouches."""
    return DailyQuota(f"codes:{company.id}", CODES_PER_UNVERIFIED_INVITE * company.invites_per_day)


def inviters_of(phone: str) -> Sequence[Company]:
    """The companies that wait for this phone, with an invitation or a staff record."""
    invited = select(Invitation.company_id).where(
        Invitation.phone_number == phone, has_status(Status.PENDING)
    )
    listed = select(StaffRecord.company_id).where(StaffRecord.phone_number == phone, IS_WAITING)
    query = select(Company).where(Company.id.in_(invited.union(listed)))
    return db.session.scalars(query.order_by(Company.id)).all()
