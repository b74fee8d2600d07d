"""Putting and removing staff records. It makes no account, role or SMS."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from pydantic import Field
from sqlalchemy.dialects.postgresql import insert

from portal.accounts.users import get_user, lock_phones_of
from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.changing import record_about, to_change
from portal.companies.events import Cause
from portal.companies.locks import Lock
from portal.companies.members.events import member_changes
from portal.companies.members.history import MembershipPeriod, Source, backdate, move
from portal.companies.members.identifiers import IDENTIFIERS
from portal.companies.members.queries import Member
from portal.companies.members.staff_records import (
    IS_LISTED,
    StaffRecord,
    StaffStatus,
    end_records,
    lock_records,
    staff_seen_by,
)
from portal.companies.models import Permission
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.documents import Request
from portal.core.errors import InvalidInput, Refusal
from portal.core.events.log import record
from portal.invitations.inviting.batches import MAX_BATCH_ITEMS
from portal.invitations.inviting.quota import quota_of, spend_from
from portal.invitations.reading.search import note_account_name
from portal.staff.planning import ForNewcomers, Plan, StaffItem, StaffResult, plan_each


class StaffBatch(Request):
    items: list[Any] = Field(min_length=1, max_length=MAX_BATCH_ITEMS)


class Put(NamedTuple):
    result: StaffResult
    staff_record_id: UUID | None  # none for a member


def put_staff(actor: Actor, fields: object) -> list[Put | Refusal]:
    """A bad item is refused by itself, and the others go ahead."""
    authorize(actor, Permission.MANAGE_USERS)
    read = [_read_item(item) for item in StaffBatch.read(fields).items]  # before the lock
    access = lock_for_staff(actor)
    planned = iter(plan_each(access, [i for i in read if isinstance(i, StaffItem)], ForNewcomers()))
    outcomes = [next(planned) if isinstance(item, StaffItem) else item for item in read]
    done = iter(carry_out(access, [each for each in outcomes if isinstance(each, Plan)]))
    return [next(done) if isinstance(each, Plan) else each for each in outcomes]


def lock_for_staff(actor: Actor) -> Access:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.EXCLUSIVE)
    access.company.require_open_to_agents()
    return access


def carry_out(access: Access, plans: Sequence[Plan]) -> list[Put]:
    """Stores plans that were made under `lock_for_staff`. New records spend the day's quota."""
    _update_members(access, [(plan.member, plan) for plan in plans if plan.member and plan.changes])
    records = [None if plan.member else _store_record(access, plan) for plan in plans]
    _keep_periods(
        [each for each, plan in zip(records, plans, strict=True) if each and plan.changes]
    )
    if created := Counter(plan.result for plan in plans)[StaffResult.CREATED]:
        to_change(access.company).has_staff_records = True
        record_about(access.company, access.user_id, Cause.STAFF_ADDED, note=str(created))
        spend_from(quota_of(access.company), created)
    return [
        Put(plan.result, each.id if each else None)
        for each, plan in zip(records, plans, strict=True)
    ]


def remove_records(actor: Actor, record_ids: Collection[UUID]) -> int:
    """Removes those that the manager sees and nobody has confirmed, and says how many."""
    access = authorize(actor, Permission.MANAGE_USERS, Lock.BATCH)
    found = lock_records(staff_seen_by(access), IS_LISTED, is_one_of(StaffRecord.id, record_ids))
    end_records(found, StaffStatus.REMOVED, actor.user_id)
    return len(found)


def _read_item(item: object) -> StaffItem | InvalidInput:
    try:
        return StaffItem.read(item)
    except InvalidInput as invalid:
        return invalid


def _update_members(access: Access, updates: Sequence[tuple[Member, Plan]]) -> None:
    lock_phones_of([member.access.user_id for member, _ in updates])
    for member, plan in updates:
        membership = member.membership
        for field, (_, value) in plan.changes.items():
            if field in IDENTIFIERS:
                setattr(membership, field, value)
            elif field == "name":
                membership.set_names(invited_as=membership.invited_as, display_name=value)
                note_account_name(get_user(membership.user_id))  # their invitations show this name
            elif field == "joined_at":
                backdate(membership, value)
            else:
                move(membership, value)
        if "email" in plan.changes and access.is_owner:
            membership.approved_email = membership.email
    for cause, is_moved in ((Cause.MOVED, True), (Cause.MEMBER_EDITED, False)):
        people = [
            member.access for member, plan in updates if ("office_id" in plan.changes) is is_moved
        ]
        record(*member_changes(people, access.user_id, cause))


def _store_record(access: Access, plan: Plan) -> StaffRecord:
    staff = plan.person
    if not isinstance(staff, StaffRecord):
        staff = StaffRecord(
            id=uuid4(),
            company_id=access.company.id,
            phone_number=plan.item.phone_number,
            status=StaffStatus.WAITING,
            new_person=plan.item.new_person,
            joined_at=clock.now(),
            created_at=clock.now(),
        )
        db.session.add(staff)
    for field, (_, value) in plan.changes.items():
        setattr(staff, field, value)
    staff.rename(staff.name)
    if "email" in plan.changes and access.is_owner:
        staff.approved_email = staff.email
    if "target_role_id" in plan.changes:
        staff.role_given_by = None if access.key_id else access.user_id
    return staff


def _keep_periods(records: Sequence[StaffRecord]) -> None:
    """Gives each its one period, by which it counts in the headcount and never as a hire."""
    if not records:
        return
    db.session.flush()
    rows = [
        {
            "company_id": each.company_id,
            "staff_record_id": each.id,
            "office_id": each.office_id,
            "began_at": each.joined_at,
            "is_joining": False,
            "source": Source.UNKNOWN,
        }
        for each in records
    ]
    new = insert(MembershipPeriod)
    kept = new.on_conflict_do_update(
        index_elements=[MembershipPeriod.staff_record_id],
        index_where=MembershipPeriod.staff_record_id.is_not(None),
        set_={"office_id": new.excluded.office_id, "began_at": new.excluded.began_at},
    )
    db.session.execute(kept.execution_options(render_nulls=True), rows)
