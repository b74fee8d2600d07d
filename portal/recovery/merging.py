"""Joins two accounts of one person. One keeps its id, and takes over the other's places."""

from uuid import UUID, uuid4

from sqlalchemy import select, update

from portal.accounts.events import PersonChange, record_person_change
from portal.accounts.passkeys import remove_passkeys
from portal.accounts.users import User, UserNotFound, UserType, lock_phones_of, lock_user, set_type
from portal.companies.access import Access
from portal.companies.access_checks import access_of, companies_of
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.admitting import reopen
from portal.companies.members.events import member_changes, rename_member
from portal.companies.members.history import MembershipPeriod, end_periods, move
from portal.companies.members.identifiers import IDENTIFIERS, offer_identifier
from portal.companies.members.memberships import active_membership, assign_roles, find_membership
from portal.companies.members.staff_records import StaffRecord
from portal.companies.models import Membership, MembershipStatus, PausedFor
from portal.core.db.session import db
from portal.core.errors import ConcurrencyConflict, InvalidInput
from portal.core.events.log import record
from portal.core.i18n import gettext
from portal.core.phones import is_a_number, no_phone
from portal.crm.matching import pass_link
from portal.invitations.reading.search import note_account_name
from portal.paperwork.models import Receipt
from portal.signin.phone_change import set_phone
from portal.team.access_rules import changing_access, require_an_owner
from portal.team.members import end_membership_of
from portal.team.pausing import pause, resume_with_a_new_phone


def merge_accounts(keep_id: UUID, drop_id: UUID) -> None:
    """The kept account stays on its own phone. It takes the other's only if it has none."""
    keep, drop = _lock_both(keep_id, drop_id)
    phone = drop.phone_number
    if drop.name and not keep.name:
        rename_member(keep, drop.name)
        note_account_name(keep)
    if drop.type is UserType.AGENT:
        set_type(keep, UserType.AGENT)
    for held in companies_of(drop_id):
        _take_over(held.kept, keep_id)

    db.session.execute(
        update(User)
        .where((User.id == drop_id) | (User.merged_into_user_id == drop_id))
        .values(merged_into_user_id=keep_id)
    )
    db.session.execute(update(Receipt).where(Receipt.user_id == drop_id).values(user_id=keep_id))
    written = update(StaffRecord).where(StaffRecord.role_given_by == drop_id)
    db.session.execute(written.values(role_given_by=keep_id))  # so that rule 5 still reaches them
    remove_passkeys(drop_id)
    record_person_change(PersonChange.MERGED, drop_id, [keep_id])
    set_phone(drop_id, no_phone(), actor_id=None)  # which signs it out, and publishes it
    if is_a_number(phone) and not is_a_number(keep.phone_number):
        set_phone(keep_id, phone, actor_id=None)
        resume_with_a_new_phone(keep_id)


def _lock_both(keep_id: UUID, drop_id: UUID) -> tuple[User, User]:
    if keep_id == drop_id:
        raise InvalidInput.at("dropId", gettext("These are one account"))
    theirs = select(Membership.company_id).where(Membership.user_id.in_([keep_id, drop_id]))
    locked = {get_company(id_, Lock.EXCLUSIVE).id for id_ in sorted({*db.session.scalars(theirs)})}
    lock_phones_of([keep_id, drop_id])
    keep, drop = lock_user(keep_id), lock_user(drop_id)
    if keep.is_gone or drop.is_gone:
        raise UserNotFound
    if drop.is_operator:
        raise InvalidInput.at(
            "dropId", gettext("This account is an operator's. Remove the operator first")
        )
    if {*db.session.scalars(theirs)} - locked:
        raise ConcurrencyConflict
    return keep, drop


def _take_over(held: Access, keep_id: UUID) -> None:
    """Passes one place in a team to the kept account. Nobody counts as joining or leaving."""
    company = held.company
    dropped = active_membership(company.id, held.user_id)
    before = access_of(keep_id, company).kept
    identifiers = {field: getattr(dropped, field) for field in IDENTIFIERS}
    dropped.external_id = dropped.email = None  # or a mirror would take the kept one for ended
    with changing_access(company, [keep_id], None, Cause.MERGED):
        kept = _place_for(keep_id, dropped)
        kept.set_names(
            invited_as=kept.invited_as or dropped.invited_as,
            display_name=kept.display_name or dropped.display_name,
        )
        kept.custom_data = kept.custom_data or dropped.custom_data
        kept.answers = (dropped.answers or {}) | (kept.answers or {}) or None
        for field, value in identifiers.items():
            offer_identifier(kept, field, getattr(kept, field) or value)
        if not kept.trusted_email:
            kept.approved_email = dropped.approved_email
        kept.manages_office_ids = _limit_of_both(before, held)
        assign_roles(company.id, keep_id, held.role_ids)
    record(*member_changes([access_of(keep_id, company)], None, Cause.MERGED))
    if dropped.paused_for is PausedFor.A_MANAGERS_WORD:
        pause(company, keep_id, dropped.paused_for, dropped.pause_reason, None)
        require_an_owner(company, [before])
    pass_link(company.id, held.user_id, keep_id)
    end_membership_of(held, None, Cause.MERGED, keep_sent=True)


def _place_for(keep_id: UUID, dropped: Membership) -> Membership:
    """The kept account's active membership, with the periods of both."""
    kept = find_membership(dropped.company_id, keep_id)
    if kept is None:
        kept = Membership(id=uuid4(), company_id=dropped.company_id, user_id=keep_id, version=0)
        db.session.add(kept)
    if kept.status is MembershipStatus.ACTIVE:
        end_periods([dropped.id], is_leaving=False)
        move(kept, kept.office_id or dropped.office_id)
        kept.joined_at = min(kept.joined_at, dropped.joined_at)
    else:
        reopen(kept, Cause.MERGED)
        kept.joined_at, kept.office_id = dropped.joined_at, dropped.office_id
        kept.invitation_id = dropped.invitation_id
    db.session.flush()
    theirs = update(MembershipPeriod).where(MembershipPeriod.membership_id == dropped.id)
    db.session.execute(theirs.values(membership_id=kept.id))
    return kept


def _limit_of_both(*both: Access) -> list[UUID] | None:
    """The offices in which either account had the greater right. None is the whole company.

    A member has one limit, so reading every office must not become managing every office.
    """
    if any(each.needs_the_whole_company for each in both):
        return None

    def rank(held: Access) -> tuple[bool, ...]:
        return held.changes_members, held.hires, held.manages_anything

    greatest = max(map(rank, both))
    deciding = [each for each in both if rank(each) == greatest] if any(greatest) else both[:1]
    if not all(each.is_limited for each in deciding):
        return None
    return sorted({id_ for each in deciding for id_ in each.office_ids or ()})
