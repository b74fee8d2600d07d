"""Honours a person's request to be forgotten. The hiring history keeps its rows, without them.

This is the one place that changes ended invitations and recorded events.
"""

from functools import partial
from uuid import UUID, uuid4

from sqlalchemy import exists, func, select, union

from portal.accounts.erased_phones import note_erased_phones
from portal.accounts.events import PersonChange, record_person_change
from portal.accounts.former_phones import PhonePeriod, has_passed_on, phone_periods, within
from portal.accounts.passkeys import Passkey
from portal.accounts.users import User, accounts_merged_into, find_user, lock_user
from portal.companies.access import Access
from portal.companies.access_checks import companies_of
from portal.companies.api_keys import live_keys
from portal.companies.errors import LastOwner
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.staff_records import StaffRecord
from portal.companies.models import Company, CompanyInfo, Membership
from portal.core.db.retention import ErasedPerson
from portal.core.db.session import db, is_one_of
from portal.core.documents import Document
from portal.core.errors import ConcurrencyConflict
from portal.core.events.log import watching_changes
from portal.core.i18n import N_, gettext
from portal.core.phones import erased_phone, is_a_number, is_erased
from portal.inbound_hooks.models import HookCall
from portal.invitations.models import (
    Invitation,
    Status,
    has_status,
    sent_by,
)
from portal.joining.models import JoinRequest
from portal.lists.drafts import Draft
from portal.lists.parsing.mentions import Mentions
from portal.paperwork.models import Receipt
from portal.retention.erasure_from_texts import erase_from_texts, texts_that_name
from portal.retention.tables import erase_rows
from portal.retention.their_invitations import TheirInvitations, end_invitations, their_invitations
from portal.sms.models import Message
from portal.sms.stops import OptOut
from portal.team.members import end_membership_of
from portal.team.rehearsing import Consequences


class OwnsACompany(LastOwner):
    message = N_("This person is the only owner of %(company)s. Add another owner, or close it")

    def __init__(self, company: CompanyInfo) -> None:
        self.company_id, self.company = company.id, f"{company.name} ({company.id})"

    @property
    def title(self) -> str:
        return gettext(self.message, company=self.company)


class Erased(Document):
    user_id: UUID | None
    memberships_ended: int
    invitations: int
    messages: int
    imports: int
    invitations_revoked: int  # of those above
    sent_invitations_kept: int
    api_keys: list[str]
    webhooks: list[str]
    join_requests: int
    hook_calls: int
    staff_records: int
    receipts: int
    passkeys: int
    stops: int
    contacts: int  # companies whose contact they were
    texts: int
    was_an_operator: bool
    earlier_holder_kept: bool
    company_keys_kept: list[str]  # they made these, and may know their secrets


def erase_person(phone: str) -> Erased:
    """Erases whoever has the number now. They need no account: they may only have been invited."""
    user = find_user(phone)
    user_id = user.id if user else None
    for merged in accounts_merged_into(user.id) if user else ():
        if not is_erased(merged.phone_number):
            erase_person(merged.phone_number)
    periods = phone_periods(phone, user_id)
    phones = frozenset(period.phone for period in periods if _is_nobody_elses(period))
    person = ErasedPerson(user_id, phone, phones, erased_phone(), partial(within, periods))

    rows = erase_rows(person, first=True)
    texts = texts_that_name(Mentions(phones), periods[0])
    theirs = _lock_all_that_know(user, periods, phones, {text.company_id for text in texts})
    was_an_operator = user is not None and user.is_operator
    memberships = companies_of(user.id) if user else []
    with watching_changes() as changes:
        for held in memberships:
            _end_membership(held)
        end_invitations(is_one_of(Invitation.id, theirs.ids))
    ended = Consequences.of(changes)
    keys_left = [key for held in memberships for key in live_keys(held) if key.user_id == user_id]

    person = person._replace(
        invitations_by_number=theirs.by_number, invitations_by_words=theirs.by_words
    )
    rows |= erase_rows(person, first=False)
    if texts or any(rows.values()):
        subject_id = user_id or uuid4()
        record_person_change(PersonChange.ERASED, subject_id)
        note_erased_phones(subject_id, {period.phone for period in periods})
    return Erased(
        user_id=user_id,
        memberships_ended=len(ended.memberships),
        invitations=rows[Invitation],
        messages=rows[Message],
        imports=rows[Draft],
        invitations_revoked=len(ended.invitation_ids),
        sent_invitations_kept=_count_sent(user.id) if user else 0,
        api_keys=list(ended.keys),
        webhooks=list(ended.webhooks),
        join_requests=rows[JoinRequest],
        hook_calls=rows[HookCall],
        staff_records=rows[StaffRecord],
        receipts=rows[Receipt],
        passkeys=rows[Passkey],
        stops=rows[OptOut],
        contacts=rows[Company],
        texts=erase_from_texts(texts),
        was_an_operator=was_an_operator,
        earlier_holder_kept=periods[0].had_an_earlier_holder,
        company_keys_kept=[key.name for key in keys_left],
    )


def _is_nobody_elses(period: PhonePeriod) -> bool:
    """Whether the bare number, with no time to it, still means this person."""
    if period.until is None:
        return is_a_number(period.phone)
    invited_since = exists().where(
        Invitation.phone_number == period.phone, Invitation.created_at > period.until
    )
    is_in_use = find_user(period.phone) or db.session.scalar(select(invited_since))
    return not (is_in_use or has_passed_on(period))


def _lock_all_that_know(
    user: User | None, periods: list[PhonePeriod], phones: frozenset[str], also: set[UUID]
) -> TheirInvitations:
    """Locks the companies in id order and then the account, and refuses if more have come."""

    def look() -> tuple[TheirInvitations, set[UUID]]:
        theirs, user_id = their_invitations(user, periods), user and user.id
        knowing = union(
            select(Invitation.company_id).where(is_one_of(Invitation.id, theirs.ids)),
            select(Membership.company_id).where(Membership.user_id == user_id),
            select(Company.id).where(Company.contact_phone.in_(phones)),
            select(JoinRequest.company_id).where(JoinRequest.user_id == user_id),
            select(StaffRecord.company_id).where(StaffRecord.phone_number.in_(phones)),
        )
        return theirs, {*db.session.scalars(knowing), *also}

    _, locked = look()
    for company_id in sorted(locked):
        get_company(company_id, Lock.EXCLUSIVE)
    has_moved = user and lock_user(user.id).phone_number != periods[0].phone
    theirs, knowing = look()
    if has_moved or knowing - locked:
        raise ConcurrencyConflict
    return theirs


def _end_membership(held: Access) -> None:
    try:
        end_membership_of(held, None, Cause.ERASED, keep_sent=True)
    except LastOwner:
        raise OwnsACompany(held.company) from None


def _count_sent(user_id: UUID) -> int:
    waiting = select(func.count()).where(sent_by([user_id]), has_status(Status.PENDING))
    return db.session.scalars(waiting).one()
