"""Whom a company means by a number, going by what the company itself knows (rules 7 and 12).

A member is one person under every number that they had in its team. Anyone else is only one
holder's time with one number, even if the portal knows their other numbers.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, CompoundSelect, exists, or_, select, true, union

from portal.accounts.erased_phones import was_just_erased_in
from portal.accounts.former_phones import PhonePeriod, earlier_holders, phone_periods, within
from portal.accounts.users import User, accounts_merged_into, find_user
from portal.companies.events import MemberChanged
from portal.companies.members.queries import KNOWN_PHONE, NAME_IN_TEAM
from portal.companies.members.staff_records import StaffRecord, StaffStatus
from portal.companies.models import Membership, MembershipStatus
from portal.core.db.retention import Column
from portal.core.db.session import db, is_one_of
from portal.core.events.log import Event
from portal.core.phones import is_a_number
from portal.inbound_hooks.models import HookCall
from portal.invitations.models import Invitation, Status
from portal.joining.models import JoinRequest

_NAMED_IN: list[tuple[Any, Column]] = [
    (Invitation, Invitation.invitee_name),
    (JoinRequest, JoinRequest.name),
    (HookCall, HookCall.name),
    (StaffRecord, StaffRecord.name),
]


class Holder(NamedTuple):
    """One holder of a number."""

    user: User | None  # none for whoever has it now with no account
    accounts: list[User]  # theirs and those merged into it, if they joined under the number
    periods: list[PhonePeriod]  # with this number first

    @property
    def account_ids(self) -> list[UUID]:
        return [account.id for account in self.accounts]


def holder_as_known(company_id: UUID, phone: str, user: User | None) -> Holder:
    accounts = [user, *accounts_merged_into(user.id)] if user else []
    periods = [p for each in accounts for p in phone_periods(each.phone_number, each.id)]
    in_the_team = _numbers_in_the_team(company_id, accounts) if accounts else set()
    known = in_the_team if phone in in_the_team else {phone}
    periods = sorted((p for p in periods if p.phone in known), key=lambda p: p.phone != phone)
    return Holder(
        user, accounts if phone in in_the_team else [], periods or phone_periods(phone, None)
    )


def latest_known_holder(company_id: UUID, phone: str) -> Holder:
    """Passes over a member who has moved to another number. With nobody known, the present one."""
    present, *earlier = _holders(company_id, phone)
    if earlier and was_just_erased_in(company_id, phone):  # a repeat must not reach a second person
        return present
    for holder in (present, *earlier):
        if holder.accounts:
            if holder is present or not is_in_the_team(company_id, holder):
                return holder
        elif _has_rows(company_id, holder.periods, unless_joined=True):
            return holder
    return present


def holder_in_row(company_id: UUID, phone: str, row_id: UUID) -> Holder | None:
    """The person in this membership or unaccepted invitation, while it still has the number."""
    member_id = select(Membership.user_id).filter_by(company_id=company_id, id=row_id)
    invited_at = select(Invitation.created_at).filter_by(
        company_id=company_id, id=row_id, phone_number=phone
    )
    user_id, moment = db.session.scalar(member_id), db.session.scalar(invited_at)
    for holder in _holders(company_id, phone):
        if user_id in holder.account_ids or (moment and _had_it_at(holder, phone, moment)):
            return holder
    return None


def names_of(company_id: UUID, holder: Holder) -> list[str]:
    """What the company has called them, so that an owner sees who would be erased."""
    typed = (
        select(name).where(
            model.company_id == company_id,
            within(holder.periods, model.phone_number, model.created_at),
        )
        for model, name in _NAMED_IN
    )
    in_the_team = select(NAME_IN_TEAM).select_from(Membership).join(User)
    names = union(in_the_team.where(_memberships(company_id, holder.account_ids)), *typed)
    return sorted(filter(None, db.session.scalars(names)))


def is_in_the_team(company_id: UUID, holder: Holder) -> bool:
    theirs = _memberships(company_id, holder.account_ids)
    active = exists().where(theirs, Membership.status == MembershipStatus.ACTIVE)
    return bool(db.session.scalar(select(active)))


def is_nobody_elses(company_id: UUID, holder: Holder, period: PhonePeriod) -> bool:
    """Whether the bare number, as in a note, still means this person to the company."""
    if period.until is None:
        return True
    anothers = exists().where(
        Membership.company_id == company_id,
        Membership.status == MembershipStatus.ACTIVE,
        Membership.known_phone == period.phone,
        ~is_one_of(Membership.user_id, holder.account_ids),
    )
    since = [PhonePeriod(period.phone, period.until, None)]
    return not (db.session.scalar(select(anothers)) or _has_rows(company_id, since))


def _holders(company_id: UUID, phone: str) -> Iterator[Holder]:
    """Everyone who has had the number, the latest first."""
    yield holder_as_known(company_id, phone, find_user(phone))
    for earlier in earlier_holders(phone):
        kept = db.session.get_one(User, earlier.merged_into_user_id or earlier.id)
        yield holder_as_known(company_id, phone, kept)


def _had_it_at(holder: Holder, phone: str, moment: datetime) -> bool:
    return any(p.phone == phone and p.since < moment <= (p.until or moment) for p in holder.periods)


def _memberships(company_id: UUID, user_ids: list[UUID]) -> ColumnElement[bool]:
    return (Membership.company_id == company_id) & is_one_of(Membership.user_id, user_ids)


def _numbers_in_the_team(company_id: UUID, accounts: list[User]) -> set[str]:
    """Those that the company saw them with as a member, and that have not been erased since."""
    ids = [account.id for account in accounts]
    theirs = _memberships(company_id, ids)
    seen: CompoundSelect[str] = union(
        select(KNOWN_PHONE).select_from(Membership).join(User).where(theirs),
        select(Event.payload["phoneNumber"].as_string()).where(
            Event.subject_id.in_(select(Membership.id).where(theirs)),
            Event.type == MemberChanged.event_type,
        ),
        select(Invitation.phone_number).where(
            Invitation.company_id == company_id, is_one_of(Invitation.accepted_by_user_id, ids)
        ),
    )
    return {phone for phone in db.session.scalars(seen) if phone and is_a_number(phone)}


def _has_rows(company_id: UUID, periods: list[PhonePeriod], *, unless_joined: bool = False) -> bool:
    not_joined: dict[Any, ColumnElement[bool]] = {
        Invitation: Invitation.status != Status.ACCEPTED,
        JoinRequest: true(),
        HookCall: HookCall.invitation_id.is_(None),
        StaffRecord: StaffRecord.status != StaffStatus.CONFIRMED,
    }

    def any_in(model: Any) -> ColumnElement[bool]:
        return exists().where(
            model.company_id == company_id,
            within(periods, model.phone_number, model.created_at),
            not_joined[model] if unless_joined else true(),
        )

    found = or_(*map(any_in, not_joined))
    return bool(db.session.scalar(select(found)))
