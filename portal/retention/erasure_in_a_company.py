"""An owner erases a candidate or a former member. The account and other companies are untouched.

A stop is kept, so that the person is not texted again.
"""

from collections import Counter
from functools import partial
from uuid import UUID, uuid4

from portal.accounts.erased_phones import note_erased_phones
from portal.accounts.events import PersonChange, record_person_change
from portal.accounts.former_phones import PhonePeriod, within
from portal.accounts.users import PhoneRequest, User, lock_user
from portal.companies.access import Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.changing import record_about
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.staff_records import StaffRecord
from portal.companies.models import Company, Membership
from portal.core.db.retention import ErasedPerson
from portal.core.db.session import Model, is_one_of, rehearsal
from portal.core.documents import Document
from portal.core.errors import ConcurrencyConflict, Refusal
from portal.core.events.log import watching_changes
from portal.core.i18n import N_
from portal.core.phones import erased_phone
from portal.inbound_hooks.models import HookCall
from portal.invitations.models import Invitation
from portal.invitations.notes import Note
from portal.joining.models import JoinRequest
from portal.lists.drafts import Draft
from portal.lists.parsing.mentions import Mentions
from portal.paperwork.models import Receipt
from portal.retention.erasure_from_texts import erase_from_texts, texts_that_name
from portal.retention.known_to_a_company import (
    Holder,
    holder_as_known,
    holder_in_row,
    is_in_the_team,
    is_nobody_elses,
    latest_known_holder,
)
from portal.retention.tables import erase_rows
from portal.retention.their_invitations import end_invitations, their_invitations
from portal.sms.models import Message
from portal.sms.stops import stops_by_phone
from portal.team.rehearsing import Consequences


class StillAMember(Refusal):
    code = "IDENTITY_STILL_A_MEMBER"
    status = 409
    message = N_("This person is in the team. Remove them from it first")


class AlreadyErased(ConcurrencyConflict):
    message = N_("The company holds nothing under this number that can be erased.")


class ErasedHere(Document):
    """Counts of the company's own rows, so it tells nothing of the person's account."""

    former_member: bool
    invitations: int
    invitations_revoked: int  # of those above
    notes: int
    messages: int
    join_requests: int
    hook_calls: int
    staff_records: int
    receipts: int
    imports: int
    texts: int
    stop_kept: bool

    @property
    def is_nothing(self) -> bool:
        return not any(value for name, value in self if name != "stop_kept")


def foresee_erasure_here(actor: Actor, fields: object, row_id: UUID | None = None) -> ErasedHere:
    with rehearsal():
        return erase_here(actor, fields, row_id)


def erase_here(actor: Actor, fields: object, row_id: UUID | None = None) -> ErasedHere:
    company = authorize_owner(actor).company
    phone = PhoneRequest.read(fields).phone_number
    erased = erase_in_company(company.id, phone, whom_to_erase(company.id, phone, row_id).user)
    authorize_owner(actor)  # again, now that the company is locked
    if not erased.is_nothing:
        record_about(company, actor.user_id, Cause.ERASED)
    return erased


def whom_to_erase(company_id: UUID, phone: str, row_id: UUID | None) -> Holder:
    """The number's latest known holder, or the one in a row that the owner has pointed at."""
    if row_id is None:
        return latest_known_holder(company_id, phone)
    if holder := holder_in_row(company_id, phone, row_id):
        return holder
    raise AlreadyErased


def erase_in_company(company_id: UUID, phone: str, user: User | None) -> ErasedHere:
    """Erases this holder of the number. With no account, it is whoever has it now."""
    holder = holder_as_known(company_id, phone, user)
    periods, accounts = holder.periods, holder.accounts
    still_theirs = [period for period in periods if is_nobody_elses(company_id, holder, period)]
    phones = frozenset(period.phone for period in still_theirs)
    person = ErasedPerson(
        None, phone, phones, erased_phone(), partial(within, periods), company_id=company_id
    )
    rows = Counter[type[Model]](erase_rows(person, first=True))
    earliest = min(still_theirs or periods, key=lambda period: period.since)
    texts = texts_that_name(Mentions(phones), earliest, company_id)

    get_company(company_id, Lock.EXCLUSIVE)
    for user_id in sorted(holder.account_ids):
        lock_user(user_id)
    if holder_as_known(company_id, phone, user).account_ids != holder.account_ids:
        raise ConcurrencyConflict
    if is_in_the_team(company_id, holder):
        raise StillAMember
    with watching_changes() as changes:
        for account in (*accounts, None):
            rows.update(_erase_account_here(person, account, periods))
    erased = ErasedHere(
        former_member=bool(rows[Membership]),
        invitations=rows[Invitation],
        invitations_revoked=len(Consequences.of(changes).invitation_ids),
        notes=rows[Note],
        messages=rows[Message],
        join_requests=rows[JoinRequest],
        hook_calls=rows[HookCall],
        staff_records=rows[StaffRecord],
        receipts=rows[Receipt],
        imports=rows[Draft],
        texts=erase_from_texts(texts) + rows[Company],
        stop_kept=bool(stops_by_phone(company_id, [phone])),
    )
    if not erased.is_nothing:
        subject_id = user.id if user else uuid4()
        record_person_change(PersonChange.ERASED_IN_A_COMPANY, subject_id, [company_id])
        note_erased_phones(subject_id, [phone])
    return erased


def _erase_account_here(
    person: ErasedPerson, account: User | None, periods: list[PhonePeriod]
) -> dict[type[Model], int]:
    """Erases what is the account's or, with none, what the company knows by the number alone."""
    theirs = their_invitations(account, periods, person.company_id)
    end_invitations(is_one_of(Invitation.id, theirs.ids))
    narrowed = person._replace(
        user_id=account.id if account else None,
        invitations_by_number=theirs.by_number,
        invitations_by_words=theirs.by_words,
    )
    return erase_rows(narrowed, first=False)
