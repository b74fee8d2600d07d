"""An uploaded list of existing staff: what saving it would change, and who is missing from it."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.members.queries import Member, members_without_phones
from portal.companies.members.staff_records import StaffRecord
from portal.companies.models import Permission
from portal.core.documents import read_email
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.crm.matching import keep_matches_of_list
from portal.invitations.inviting.batches import MAX_BATCH_ITEMS
from portal.invitations.inviting.quota import quota_of
from portal.lists.checking import ListEntry
from portal.lists.choosing import (
    WHOSE_NUMBER,
    Cautions,
    main_rows_of,
    why_passed_over,
    why_unmatched,
    with_ids,
)
from portal.lists.drafts import Draft, get_draft
from portal.lists.matching import Kind, Matching, matchings
from portal.lists.parsing.tables.dates import read_start_date
from portal.staff.planning import ForNewcomers, Plan, StaffItem, StaffResult, plan_each
from portal.staff.putting import carry_out, lock_for_staff
from portal.staff.queries import waiting_records
from portal.team.bulk import MAX_AT_ONCE


@dataclass(frozen=True)
class StaffChoice:
    """What becomes of each row, by the entry's key."""

    plans: dict[str, Plan]
    obstacles: dict[str, str]  # of every row with no plan
    warned: set[str]  # plans for people who were removed, or said no: they go only if asked for
    matching: dict[Kind, Matching]
    main_rows: dict[str, ListEntry]
    cautions: Cautions
    room: int  # for new records today

    @classmethod
    def of(cls, access: Access, draft: Draft) -> "StaffChoice":
        entries, matching = draft.entries, matchings(access, draft.settled)
        main_rows = main_rows_of(entries, matching)
        obstacles = {e.key: why for e in entries if (why := _obstacle(e, main_rows, matching))}
        going = [entry for entry in entries if entry.key not in obstacles]
        cautions = Cautions.about(access, going, draft.settled)
        items = [_item(entry, matching, cautions) for entry in going]
        planned = plan_each(access, items, ForNewcomers(draft.target_role_id, draft.office_id))
        plans, warned, asked_about = {}, set(), set()
        for entry, plan in zip(going, planned, strict=True):
            if isinstance(plan, Refusal):
                obstacles[entry.key] = (
                    plan.faults[0].message if isinstance(plan, InvalidInput) else plan.title
                )
                continue
            is_new, warning = plan.person is None, cautions.warnings.get(plan.item.phone_number)
            may_be_another = is_new or _renames_a_record(plan)
            asked_about |= {entry.phone} if may_be_another else set()
            if may_be_another and cautions.is_unsaid(entry):
                obstacles[entry.key] = gettext(WHOSE_NUMBER)
            elif is_new and warning and warning.is_a_wrong_number:
                obstacles[entry.key] = warning.words
            else:
                plans[entry.key] = plan
                warned |= {entry.key} if is_new and warning else set()
        room = quota_of(access.company).left()
        return cls(
            plans, obstacles, warned, matching, main_rows, cautions.only_of(asked_about), room
        )

    def going(self, *, despite_warnings: bool = False) -> list[Plan]:
        """The next batch of changes, with as many new people as the day's quota has room for."""
        chosen = [p for key, p in self.plans.items() if despite_warnings or key not in self.warned]
        new = [plan for plan in chosen if plan.result is StaffResult.CREATED]
        updates = [plan for plan in chosen if plan.result is StaffResult.UPDATED]
        return (updates + new[: self.room])[:MAX_BATCH_ITEMS]  # the company is locked meanwhile

    def left_out(self, entries: Sequence[ListEntry]) -> list[ListEntry]:
        return [entry for entry in entries if self.why_not(entry)]

    @property
    def counts(self) -> Counter[StaffResult]:
        return Counter(plan.result for key, plan in self.plans.items() if key not in self.warned)

    def why_not(self, entry: ListEntry) -> str | None:
        if entry.key in self.warned:
            return self.cautions.warnings[str(entry.phone)].words
        return self.obstacles.get(entry.key)


class Missing(NamedTuple):
    members: list[Member]  # whom the manager may remove
    records: Sequence[StaffRecord]
    may_be_more: bool


def digest_of(plans: Sequence[Plan]) -> str:
    said = [(plan.item.phone_number, plan.item.new_person, plan.changes) for plan in plans]
    return hashlib.blake2s(repr(said).encode(), digest_size=12).hexdigest()


def save_list(
    actor: Actor, draft_id: UUID, listed: Collection[str], *, despite_warnings: bool
) -> Counter[StaffResult] | None:
    """Does nothing, and gives None, unless what would change is what the page `listed`."""
    draft = get_draft(actor, draft_id, lock=True)
    access = lock_for_staff(actor)
    choice = StaffChoice.of(access, draft)
    plans = choice.going(despite_warnings=despite_warnings)
    if plans and listed and digest_of(plans) not in listed:
        return None
    draft.touch()
    draft.invited = choice.counts[StaffResult.UNCHANGED] + len(plans)
    puts = carry_out(access, plans)
    keep_matches_of_list(draft_id, [put.staff_record_id for put in puts if put.staff_record_id])
    return Counter(put.result for put in puts)


def count_saved_rows(actor: Actor, draft_id: UUID) -> None:
    """Notes how many rows Team has already, so that a list that changes nothing is finished."""
    draft = get_draft(actor, draft_id, lock=True)
    choice = StaffChoice.of(authorize(actor, Permission.MANAGE_USERS), draft)
    draft.invited = choice.counts[StaffResult.UNCHANGED]


def missing_from(access: Access, entries: Sequence[ListEntry]) -> Missing:
    """The first few of each. A row with a fault still counts, but not one that the file hides."""
    present = [entry for entry in entries if not entry.left_out_because]
    phones = {phone for e in present for phone in ([e.phone] if e.phone else e.mobiles())}
    members = members_without_phones(access, phones, MAX_AT_ONCE) if access.changes_members else []
    records = [each for each in waiting_records(access) if each.phone_number not in phones]
    return Missing(
        [m for m in members if m.access.user_id != access.user_id and access.outranks(m.access)],
        records[:MAX_AT_ONCE],
        len(members) == MAX_AT_ONCE or len(records) > MAX_AT_ONCE,
    )


def _renames_a_record(plan: Plan) -> bool:
    return isinstance(plan.person, StaffRecord) and "name" in plan.changes


def _obstacle(
    entry: ListEntry, main_rows: dict[str, ListEntry], matching: dict[Kind, Matching]
) -> str | None:
    if why := why_passed_over(entry, main_rows):
        return why
    if not entry.phone:
        return "; ".join(entry.faults().values())
    return why_unmatched(entry, matching) if entry.name else gettext("A name is needed")


def _item(entry: ListEntry, matching: dict[Kind, Matching], cautions: Cautions) -> StaffItem:
    matched = with_ids(entry, matching) or entry
    return StaffItem.model_construct(  # read already, when the row was checked
        phone_number=str(entry.phone),
        name=entry.name,
        target_role_id=UUID(matched.role) if matched.role else None,
        office_id=UUID(matched.office) if matched.office else None,
        external_id=entry.external_id or None,
        email=read_email(entry.email),
        joined_at=read_start_date(entry.started) if entry.started else None,
        new_person=cautions.is_a_new_person(entry),
    )
