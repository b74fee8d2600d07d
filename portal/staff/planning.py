"""What putting staff records would do to each person. A preview shows it; `putting` does it."""

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import Field

from portal.accounts.users import PhoneRequest
from portal.companies.access import Access
from portal.companies.members.identifiers import IDENTIFIERS, already_taken, holders_by_value
from portal.companies.members.queries import Member, members_with_phones
from portal.companies.members.staff_records import StaffRecord
from portal.companies.models import agent_role_id
from portal.companies.offices import office_for
from portal.companies.roles.definitions import grantable_by_invitation
from portal.core import clock
from portal.core.documents import Email, ExternalId, Name
from portal.core.errors import Forbidden, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.core.periods import Bound, Period
from portal.sms.resending import SmsStopped
from portal.sms.stops import stops_by_phone
from portal.staff.queries import listed_with_phones


class InAnotherOffice(Forbidden):
    message = N_("This person is in another office")


class StaffDeclined(Refusal):
    code = "IDENTITY_STAFF_RECORD_DECLINED"
    status = 409
    message = N_("This person has said that they do not work here")


class StaffItem(PhoneRequest):
    """What is left out stays as it is."""

    name: Name
    target_role_id: UUID | None = None
    office_id: UUID | None = None
    external_id: ExternalId | None = None
    email: Email = None
    joined_at: Bound = None
    new_person: bool = Field(False, strict=True)


class ForNewcomers(NamedTuple):
    """What a new record gets where its item does not say."""

    role_id: UUID | None = None
    office_id: UUID | None = None


class StaffResult(enum.StrEnum):
    CREATED = "Created"
    UPDATED = "Updated"
    UNCHANGED = "Unchanged"


class FieldChange(NamedTuple):
    was: Any
    now: Any


@dataclass(frozen=True)
class Plan:
    item: StaffItem
    person: Member | StaffRecord | None  # none for a newcomer
    changes: dict[str, FieldChange]  # by the record's field
    shares_an_identifier: bool = False  # with a member, so that confirming will not give it

    @property
    def result(self) -> StaffResult:
        if self.person is None:
            return StaffResult.CREATED
        return StaffResult.UPDATED if self.changes else StaffResult.UNCHANGED

    @property
    def member(self) -> Member | None:
        return self.person if isinstance(self.person, Member) else None


def plan_each(
    access: Access, items: Sequence[StaffItem], newcomers: ForNewcomers
) -> list[Plan | Refusal]:
    """A plan or a refusal for each item, in order, in a number of queries that does not grow."""
    planner = _Planner(access, items, newcomers)

    def outcomes() -> Iterator[Plan | Refusal]:
        for item in items:
            try:
                yield planner.plan(item)
            except Refusal as refusal:
                yield refusal.with_traceback(None)

    return list(outcomes())


class _Planner:
    def __init__(self, access: Access, items: Sequence[StaffItem], newcomers: ForNewcomers) -> None:
        company_id, phones = access.company.id, [item.phone_number for item in items]
        self._access, self._newcomers, self._seen = access, newcomers, set[str]()
        self._members = members_with_phones(access.in_every_office, phones)
        self._records = listed_with_phones(company_id, phones)
        self._stops = stops_by_phone(company_id, phones)
        self._holders = {
            field: holders_by_value(
                company_id, field, [value for item in items if (value := getattr(item, field))]
            )
            for field in IDENTIFIERS
        }
        self._require_grantable = cache(lambda role_id: grantable_by_invitation(access, role_id))

    def plan(self, item: StaffItem) -> Plan:
        if item.phone_number in self._seen:
            raise InvalidInput.at("phoneNumber", gettext("Repeats an earlier row"))
        self._seen.add(item.phone_number)
        if member := self._members.get(item.phone_number):
            return self._for_a_member(item, member)
        shares = any(self._holders[field].get(getattr(item, field)) for field in IDENTIFIERS)
        if record := self._records.get(item.phone_number):
            return Plan(item, record, self._record_changes(item, record), shares)
        return Plan(item, None, self._new_record(item), shares)

    def _new_record(self, item: StaffItem) -> dict[str, FieldChange]:
        if item.phone_number in self._stops:
            raise SmsStopped
        role_id = item.target_role_id or self._newcomers.role_id or agent_role_id()
        self._require_grantable(role_id)
        office_id = office_for(self._access, item.office_id or self._newcomers.office_id)
        terms = {
            "target_role_id": FieldChange(None, role_id),
            "office_id": FieldChange(None, office_id),
        }
        return self._changes(item, None, None) | terms

    def _record_changes(self, item: StaffItem, record: StaffRecord) -> dict[str, FieldChange]:
        changes = self._changes(item, record, record.name)  # first, since it checks the reach
        if not record.is_waiting:
            raise StaffDeclined
        if item.new_person and not record.new_person:
            changes["new_person"] = FieldChange(was=False, now=True)
        if item.target_role_id not in (None, record.target_role_id):
            changes["target_role_id"] = FieldChange(record.target_role_id, item.target_role_id)
        if changes.keys() & {"target_role_id", "office_id"}:  # a manager manages their office
            self._require_grantable(record.target_role_id)
            self._require_grantable(item.target_role_id or record.target_role_id)
        return changes

    def _for_a_member(self, item: StaffItem, member: Member) -> Plan:
        changes, user_id = (
            self._changes(item, member.membership, member.name),
            member.access.user_id,
        )
        if changes and not self._access.changes_members:
            raise Forbidden
        for field in IDENTIFIERS:
            if field in changes and self._holders[field][changes[field].now] - {user_id}:
                raise already_taken(field)
        for field in IDENTIFIERS:
            if field in changes:
                self._holders[field][changes[field].now].add(user_id)
        return Plan(item, member, changes)

    def _changes(self, item: StaffItem, stored: Any, name: str | None) -> dict[str, FieldChange]:
        """Compares with a record or a membership, which share these fields, or with nothing."""
        if stored and not self._access.reaches([stored.office_id]):
            raise InAnotherOffice
        was = {field: getattr(stored, field, None) for field in ("office_id", *IDENTIFIERS)}
        changes = {field: FieldChange(value, getattr(item, field)) for field, value in was.items()}
        joined_at = getattr(stored, "joined_at", None)
        changes["name"] = FieldChange(name, item.name)
        changes["joined_at"] = FieldChange(joined_at, self._moment(item.joined_at, joined_at))
        changes = {
            field: each for field, each in changes.items() if each.now and each.now != each.was
        }
        if "office_id" in changes:
            office_for(self._access, item.office_id)
        return changes

    def _moment(self, given: date | None, stored: datetime | None) -> datetime | None:
        """When they began. A bare day is the company's, and leaves a time on that day as it is."""
        day = Period.between(given, given, self._access.company.zone)
        if day.start and day.start > clock.horizon():
            raise InvalidInput.at("joinedAt", gettext("Must be a time in the past"))
        if day.start and day.start.timestamp() < 0:  # the first hours of 1970, east of Greenwich
            return datetime.fromtimestamp(0, day.start.tzinfo)
        return (
            stored
            if stored and day.start and day.end and day.start <= stored < day.end
            else day.start
        )
