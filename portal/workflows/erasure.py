"""Honours a person's request to be forgotten. The hiring history keeps its rows, without them.

This is the one place that changes ended invitations and recorded events.
"""

from uuid import UUID

from sqlalchemy import ColumnElement, exists, select, union, update

from portal.accounts.sessions import erase_account
from portal.accounts.users import User, find_user, lock_user
from portal.companies.access import Lock, access_of, get_company
from portal.companies.errors import LastOwner
from portal.companies.events import Cause
from portal.companies.memberships import erase_from_memberships
from portal.companies.models import Company, Membership, MembershipStatus
from portal.core.database import db
from portal.core.documents import Document
from portal.core.errors import ConcurrencyConflict
from portal.core.i18n import N_, gettext
from portal.core.phones import erased_phone, is_erased
from portal.invitations.erasure import erase_from_invitations, invitations_of
from portal.invitations.expiry import expire
from portal.invitations.model import IS_ANSWERED, Invitation, Status, answered_by, has_status
from portal.invitations.revoking import revoke_all
from portal.joining.asking import erase_from_requests
from portal.joining.models import JoinRequest
from portal.notifications.erasure import erase_from_messages
from portal.workflows.imports.erasure import erase_from_drafts
from portal.workflows.team import end_membership_of


class OwnsACompany(LastOwner):
    message = N_("This person is the only owner of %(company)s. Add another owner first")

    def __init__(self, company: Company) -> None:
        self.company = f"{company.name} ({company.id})"

    @property
    def title(self) -> str:
        return gettext(self.message, company=self.company)


class Erased(Document):
    user_id: UUID | None
    memberships_ended: int
    invitations: int
    messages: int
    imports: int


def erase_person(phone: str) -> Erased:
    """The phone need not have an account: it may only have been invited."""
    user, placeholder = find_user(phone), erased_phone()
    phones = {phone, *(_earlier_phones(user) if user else ())}
    theirs = invitations_of(phones, user)
    company_ids = _companies_that_know(user, theirs, phones)
    companies = [get_company(company_id, Lock.EXCLUSIVE) for company_id in company_ids]
    if user and lock_user(user.id).phone_number != phone:
        raise ConcurrencyConflict
    if _companies_that_know(user, theirs, phones) != company_ids:
        raise ConcurrencyConflict

    ended = sum(_end_membership(user, company) for company in companies) if user else 0
    for company in companies:
        revoke_all(company.id, theirs, None, Cause.ERASED)
    expire(theirs)
    invitation_ids = erase_from_invitations(theirs, placeholder)
    erase_from_memberships(user.id if user else None, phones, placeholder)
    is_their_contact = Company.contact_phone.in_(phones)
    nobody = {"contact_name": None, "contact_phone": None, "version": Company.version + 1}
    db.session.execute(update(Company).where(is_their_contact).values(nobody))
    erase_from_requests(user.id if user else None, phones, placeholder)
    if user:
        erase_account(user.id, placeholder)
    return Erased(
        user_id=user.id if user else None,
        memberships_ended=ended,
        invitations=len(invitation_ids),
        messages=erase_from_messages(phones, invitation_ids, placeholder),
        imports=erase_from_drafts(phones),
    )


def _earlier_phones(user: User) -> set[str]:
    answered_under = select(Invitation.phone_number).where(answered_by(user.id))
    left_under = select(Membership.last_phone).where(Membership.user_id == user.id)
    asked_under = select(JoinRequest.phone_number).where(JoinRequest.user_id == user.id)
    return {
        phone
        for phone in db.session.scalars(union(answered_under, left_under, asked_under)).all()
        if phone and not is_erased(phone) and not _may_be_anothers(phone, user)
    }


def _may_be_anothers(phone: str, user: User) -> bool:
    """Operators give numbers out again."""
    is_anothers_answer = IS_ANSWERED & (Invitation.updated_by_user_id != user.id)
    they_asked = exists().where(
        JoinRequest.invitation_id == Invitation.id, JoinRequest.user_id == user.id
    )
    awaits_another = has_status(Status.PENDING) & ~they_asked
    invited = exists().where(Invitation.phone_number == phone, awaits_another | is_anothers_answer)
    left = exists().where(Membership.last_phone == phone, Membership.user_id != user.id)
    return find_user(phone) is not None or bool(db.session.scalar(select(invited | left)))


def _companies_that_know(
    user: User | None, theirs: ColumnElement[bool], phones: set[str]
) -> list[UUID]:
    """In id order, which is the order to lock them in."""
    invited = select(Invitation.company_id).where(theirs)
    employed = select(Membership.company_id).where(Membership.user_id == (user and user.id))
    contact_of = select(Company.id).where(Company.contact_phone.in_(phones))
    asked = select(JoinRequest.company_id).where(
        (JoinRequest.user_id == (user and user.id)) | JoinRequest.phone_number.in_(phones)
    )
    return sorted(db.session.scalars(union(invited, employed, contact_of, asked)))


def _end_membership(user: User, company: Company) -> bool:
    active = select(Membership.id).where(
        Membership.company_id == company.id,
        Membership.user_id == user.id,
        Membership.status == MembershipStatus.ACTIVE,
    )
    if db.session.scalar(active) is None:
        return False
    try:
        end_membership_of(access_of(user.id, company), None, Cause.ERASED, keep_sent=False)
    except LastOwner:
        raise OwnsACompany(company) from None
    return True
