"""The director's report: a period's hiring beside the period before."""

import enum
from calendar import monthrange
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, func, literal, select

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.members import KNOWN_PHONE, NAME_IN_TEAM, members_seen_by
from portal.companies.models import Membership
from portal.companies.spells import Source, Spell
from portal.core import clock
from portal.core.database import db
from portal.core.documents import Request
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.core.paging import Page, PageRequest, fetch_page
from portal.core.periods import Bound, Period
from portal.invitations.filters import accepted_in, invitations_seen_by
from portal.invitations.model import Invitation

DEFAULT_DAYS = 30
NOBODY = UUID(int=0)  # the office of those who have none, and the recruiter of a founder

_DAY = timedelta(days=1)


class By(enum.StrEnum):
    """Each is the filter that picks one of its groups."""

    OFFICE = "officeId"
    RECRUITER = "recruiterId"
    SOURCE = "source"


class Who(enum.StrEnum):
    JOINED = "joined"
    LEFT = "left"
    HEADCOUNT = "headcount"


class Days(NamedTuple):
    first: date
    last: date

    @property
    def before(self) -> "Days":
        """As many whole months, or else as many days."""
        first, last = self
        if first.day == 1 and last.day == monthrange(last.year, last.month)[1]:
            start, end = (12 * day.year + day.month - 1 for day in self)
            year, month = divmod(start - (end - start + 1), 12)
            return Days(date(year, month + 1, 1), first - _DAY)
        return Days(first - (last - first) - _DAY, first - _DAY)


class ReportRequest(Request):
    from_: Bound = None
    to: Bound = None
    by: By | None = None

    def days(self, access: Access) -> Days:
        zone = access.company.zone
        first, last = (
            b.astimezone(zone).date() if isinstance(b, datetime) else b
            for b in (self.from_, self.to)
        )
        last = last or clock.now().astimezone(zone).date()
        first = first or last - (DEFAULT_DAYS - 1) * _DAY
        if first > last:
            raise InvalidInput.at("to", gettext("The period ends before it begins"))
        return Days(first, last)


class PeopleRequest(ReportRequest, PageRequest):
    who: Who
    office_id: UUID | None = None
    recruiter_id: UUID | None = None
    source: Source | None = None


@dataclass
class Figures:
    invited: int = 0  # sent in the period
    accepted: int = 0  # in the period, whenever they were sent
    time_to_accept: timedelta | None = None  # the median of those
    joined: int = 0  # a member who accepts another role does not join again
    left: int = 0
    headcount: int = 0  # at the period's end


class Line(NamedTuple):
    now: Figures
    before: Figures


class Report(NamedTuple):
    total: Line
    groups: dict[UUID | Source, Line]


class Person(NamedTuple):
    spell: Spell
    membership: Membership
    name: str | None
    phone_number: str


_Cell = tuple[str, str]  # a field of `Line`, and one of `Figures`

# In seconds, because intervals sort slowly.
_SECONDS_TO_ACCEPT = func.date_part("epoch", Invitation.accepted_at - Invitation.created_at)
_TIME_TO_ACCEPT = func.percentile_cont(0.5).within_group(_SECONDS_TO_ACCEPT) * literal(
    timedelta(seconds=1)
)
_RECRUITER = func.coalesce(Invitation.company_key_id, Invitation.invited_by_user_id)
_GROUPS: dict[By, tuple[Any, Any]] = {
    By.OFFICE: (Invitation.office_id, Spell.office_id),
    By.RECRUITER: (_RECRUITER, Spell.recruiter_id),
    By.SOURCE: (Invitation.source, Spell.source),
}


def report(access: Access, days: Days, by: By) -> Report:
    of_invitation, of_spell = _GROUPS[by]
    lines = defaultdict[Any, Line](lambda: Line(Figures(), Figures()))

    def fill(group: Any, figures: dict[_Cell, Any], *conditions: ColumnElement[bool]) -> None:
        query = select(group, func.grouping(group), *figures.values()).where(*conditions)
        for key, is_total, *values in db.session.execute(query.group_by(func.rollup(group))):
            if not any(values):
                continue
            line = lines[None if is_total else key or NOBODY]
            for (when, name), value in zip(figures, values, strict=True):
                setattr(getattr(line, when), name, value)

    periods = {
        "now": Period.between(*days, access.company.zone),
        "before": Period.between(*days.before, access.company.zone),
    }
    seen = invitations_seen_by(access)
    for when, period in periods.items():
        sent = {(when, "invited"): func.count()}
        accepted = {(when, "accepted"): func.count(), (when, "time_to_accept"): _TIME_TO_ACCEPT}
        fill(of_invitation, sent, seen, period.holds(Invitation.created_at))
        fill(of_invitation, accepted, seen, accepted_in(period))
    people = {
        (when, who.value): func.count().filter(_counts_as(who, period))
        for when, period in periods.items()
        for who in Who
    }
    fill(of_spell, people, _spells_seen_by(access))
    total = lines[None]
    return Report(total, {key: line for key, line in lines.items() if key is not None})


def people_behind(access: Access, wanted: PeopleRequest) -> Page[Person]:
    period = Period.between(*wanted.days(access), access.company.zone)
    query = (
        select(Spell, Membership, NAME_IN_TEAM, KNOWN_PHONE)
        .join_from(Spell, Membership)
        .join(User)
        .where(_spells_seen_by(access), _counts_as(wanted.who, period))
    )
    for column, value in (
        (Spell.office_id, wanted.office_id),
        (Spell.recruiter_id, wanted.recruiter_id),
    ):
        if value:
            query = query.where(column.is_(None) if value == NOBODY else column == value)
    if wanted.source:
        query = query.where(Spell.source == wanted.source)
    return fetch_page(query, wanted, by=(Spell.began_at, Spell.id), item=Person)


def _spells_seen_by(access: Access) -> ColumnElement[bool]:
    """Someone who has since moved to an office beyond the reader's is gone from the past too."""
    seen = (Spell.company_id == access.company.id) & access.within_reach(Spell.office_id)
    if not access.is_limited:
        return seen
    members = select(Membership.id).where(members_seen_by(access)).correlate(None)
    return seen & Spell.membership_id.in_(members)


def _counts_as(who: Who, period: Period) -> ColumnElement[bool]:
    if who is Who.JOINED:
        return Spell.is_joining & period.holds(Spell.began_at)
    if who is Who.LEFT:
        return Spell.is_leaving & period.holds(Spell.ended_at)
    return (Spell.began_at < period.end) & (
        Spell.ended_at.is_(None) | (Spell.ended_at >= period.end)
    )
