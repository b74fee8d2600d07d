"""A platform's members. They come with no invitation, and nobody is texted."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Annotated
from uuid import UUID, uuid4

from pydantic import AfterValidator, AwareDatetime, Field
from sqlalchemy import Uuid, any_, bindparam, select

from portal.accounts.operators import Operator, authorize_sync
from portal.accounts.users import IS_IN_USE, User, UserNotFound, lock_user
from portal.companies.access import Access
from portal.companies.access_checks import access_of, access_of_each
from portal.companies.errors import CompanyClosed
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.admitting import readmit
from portal.companies.members.events import member_changes
from portal.companies.members.history import backdate
from portal.companies.members.identifiers import already_taken, holders_by_value
from portal.companies.members.memberships import assign_roles, end_assignments
from portal.companies.members.moving_in import ExistingMember, move_in
from portal.companies.models import CompanyInfo, Membership, MembershipStatus
from portal.companies.roles.definitions import require_assignable
from portal.core import clock
from portal.core.db.session import LongArray, db, is_one_of
from portal.core.db.statements import run
from portal.core.documents import ExternalId, Request
from portal.core.errors import InvalidInput, Refusal
from portal.core.events.log import record
from portal.core.i18n import gettext
from portal.platform.results import PutOutcome, Result, attempt
from portal.team.access_rules import changing_access
from portal.team.members import end_membership_of

# Built once, since an import runs each for every company.
_USERS = any_(bindparam("users", type_=LongArray(Uuid)))
_MEMBERSHIPS = (
    select(Membership)
    .where(Membership.company_id == bindparam("company"), Membership.user_id == _USERS)
    .execution_options(populate_existing=True, prepare=True)
)
_LOCK_USERS = (
    select(User.id)
    .where(User.id == _USERS, IS_IN_USE)
    .order_by(User.id)
    .with_for_update(key_share=True)
    .execution_options(prepare=True)
)
_TAKEN_IDS = "SELECT id FROM identity.agent_memberships WHERE id = ANY(%(ids)s)"


def _has_come(moment: datetime) -> datetime:
    if not 1971 <= moment.year < 9000 or moment > clock.horizon():
        raise ValueError(gettext("Must be a time in the past"))
    return moment


class MemberRecord(Request):
    clearable = frozenset({"external_id"})

    role_ids: list[UUID] = Field(max_length=100)
    membership_id: UUID | None = None
    joined_at: Annotated[AwareDatetime, AfterValidator(_has_come)] | None = None
    external_id: ExternalId | None = None

    def is_stored_as(self, membership: Membership, held: Access) -> bool:
        return (
            membership.status is MembershipStatus.ACTIVE
            and {*self.role_ids} == held.role_ids
            and self.membership_id in (None, membership.id)
            and self.has_the_details_of(membership)
        )

    def has_the_details_of(self, membership: Membership) -> bool:
        external_id = self.given.get("external_id", membership.external_id)
        return (
            self.joined_at in (None, membership.joined_at) and external_id == membership.external_id
        )


def unchanged_members(company: CompanyInfo, records: Mapping[UUID, MemberRecord]) -> set[UUID]:
    """The users whose membership is stored as wanted. `records` are by user, here and below."""
    return _unchanged(company, records, _stored(company, records))


def put_members(
    company: CompanyInfo, records: Mapping[UUID, MemberRecord], *, announce: bool
) -> dict[UUID, PutOutcome]:
    """Brings in the newcomers, then changes the others in order. The company is locked."""
    stored = _stored(company, records)
    same = _unchanged(company, records, stored)
    outcomes: dict[UUID, PutOutcome] = dict.fromkeys(same, Result.UNCHANGED)
    changed = {id_: wanted for id_, wanted in records.items() if id_ not in same}
    unknown = _lock_and_find_unknown(changed)  # or an erasure could miss the new membership
    if not stored.keys().isdisjoint(changed):
        stored = _stored(company, changed)  # as they are after the wait
    outcomes |= _refusals(company, changed, stored, unknown)
    new = [
        ExistingMember(
            each.membership_id or uuid4(),
            id_,
            frozenset(each.role_ids),
            each.joined_at or clock.now(),
            each.external_id,
        )
        for id_, each in changed.items()
        if id_ not in outcomes and id_ not in stored
    ]
    move_in(company, new, announce=announce)
    outcomes |= dict.fromkeys((each.user_id for each in new), Result.CREATED)
    rest = [id_ for id_ in changed if id_ not in outcomes]
    return outcomes | {id_: attempt(_change, company, stored[id_], changed[id_]) for id_ in rest}


def remove_member(by: Operator, company_id: UUID, user_id: UUID) -> None:
    authorize_sync(by)
    company = get_company(company_id, Lock.EXCLUSIVE)
    end_membership_of(
        access_of(lock_user(user_id).id, company), None, Cause.REMOVED, keep_sent=False
    )


def unknown_users(user_ids: Collection[UUID]) -> set[UUID]:
    known = select(User.id).where(is_one_of(User.id, user_ids), IS_IN_USE)
    return {*user_ids} - {*db.session.scalars(known)}


def _lock_and_find_unknown(user_ids: Collection[UUID]) -> set[UUID]:
    """Locks the accounts in id order. Returns the ids that have none in use."""
    return {*user_ids} - {*db.session.scalars(_LOCK_USERS, {"users": list(user_ids)})}


def _stored(company: CompanyInfo, user_ids: Collection[UUID]) -> dict[UUID, Membership]:
    theirs = db.session.scalars(_MEMBERSHIPS, {"company": company.id, "users": list(user_ids)})
    return {row.user_id: row for row in theirs}


def _unchanged(
    company: CompanyInfo, records: Mapping[UUID, MemberRecord], stored: Mapping[UUID, Membership]
) -> set[UUID]:
    held = access_of_each(stored, company) if stored else {}
    return {id_ for id_, row in stored.items() if records[id_].is_stored_as(row, held[id_].kept)}


def _refusals(
    company: CompanyInfo,
    records: Mapping[UUID, MemberRecord],
    stored: Mapping[UUID, Membership],
    unknown: set[UUID],
) -> dict[UUID, Refusal]:
    """A refusal for each record that names what is not there, with no query for each record."""
    if company.is_closed:
        return dict.fromkeys(records, CompanyClosed())
    bad_roles = {}
    for role_id in {role_id for each in records.values() for role_id in each.role_ids}:
        try:
            require_assignable(company.id, role_id)
        except Refusal as refusal:
            bad_roles[role_id] = refusal
    named = [each.membership_id for each in records.values() if each.membership_id]
    taken = {id_ for (id_,) in run(_TAKEN_IDS, ids=named)} if named else set()
    ids_taken = _external_ids_taken(company, records)

    def refusal_of(user_id: UUID, wanted: MemberRecord) -> Refusal | None:
        if user_id in unknown:
            return UserNotFound()
        if user_id in stored and wanted.membership_id not in (None, stored[user_id].id):
            return InvalidInput.at(
                "membershipId", gettext("This membership already has another id")
            )
        if user_id not in stored and wanted.membership_id in taken:
            return InvalidInput.at("membershipId", gettext("Another membership has this id"))
        if user_id in ids_taken:
            return already_taken("external_id")
        return next((bad_roles[id_] for id_ in wanted.role_ids if id_ in bad_roles), None)

    return {id_: refused for id_, wanted in records.items() if (refused := refusal_of(id_, wanted))}


def _external_ids_taken(company: CompanyInfo, records: Mapping[UUID, MemberRecord]) -> set[UUID]:
    """Those who would get an id that another member keeps. Two may swap theirs in one file."""
    wanted = {id_: each.external_id for id_, each in records.items() if each.external_id}
    holders, refused = holders_by_value(company.id, "external_id", wanted.values()), set()
    changing = {id_ for id_, each in records.items() if "external_id" in each.given}
    for user_id, value in wanted.items():
        keepers = {id_ for id_ in holders[value] if id_ not in changing or wanted.get(id_) == value}
        if keepers and user_id not in keepers:
            refused.add(user_id)
        else:
            holders[value].add(user_id)
    return refused


def _change(company: CompanyInfo, membership: Membership, wanted: MemberRecord) -> Result:
    user_id, role_ids = lock_user(membership.user_id).id, {*wanted.role_ids}
    has_the_details = wanted.has_the_details_of(membership)
    external_id = wanted.given.get("external_id", membership.external_id)
    if membership.status is not MembershipStatus.ACTIVE:
        membership.external_id = external_id
        readmit(company, membership, role_ids, wanted.joined_at)
        return Result.CREATED
    membership.external_id = external_id
    if wanted.joined_at and wanted.joined_at != membership.joined_at:
        backdate(membership, wanted.joined_at)
    held = access_of(user_id, company).kept
    if not has_the_details:
        record(*member_changes([held], None, Cause.MEMBER_EDITED))
    with changing_access(company, [user_id], None, Cause.ROLES_SET):
        end_assignments(company.id, [user_id], held.role_ids - role_ids)
        assign_roles(company.id, user_id, role_ids - held.role_ids)
    return Result.UPDATED
