"""Whose allowance pays for a sign-in code to a phone that has no account."""

from collections.abc import Sequence

from sqlalchemy import select

from portal.companies.models import Company
from portal.core.database import db
from portal.core.quotas import DailyQuota
from portal.invitations.model import Invitation, Status, has_status
from portal.notifications.messages import Kind

CODES_PER_UNVERIFIED_INVITE = 3


def kind_of_code_for_invitee(phone: str) -> Kind | None:
    """None if no code may go. Anyone can start a company, so its invitations buy only a few."""
    inviters = inviters_of(phone)
    if any(company.is_verified for company in inviters):
        return Kind.CODE
    for company in inviters:
        if company.is_active and codes_of(company).take(1):
            return Kind.SIGN_UP
    return None


def codes_of(company: Company) -> DailyQuota:
    """To phones for which only this company vouches."""
    return DailyQuota(f"codes:{company.id}", CODES_PER_UNVERIFIED_INVITE * company.invites_per_day)


def inviters_of(phone: str) -> Sequence[Company]:
    waiting = (Invitation.phone_number == phone, has_status(Status.PENDING))
    query = select(Company).join(Invitation).where(*waiting)
    return db.session.scalars(query.order_by(Company.id)).all()
