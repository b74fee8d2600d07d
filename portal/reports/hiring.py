"""The director's report: a period's hiring beside the period before."""

import enum
from calendar import monthrange
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import accumulate
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ARRAY, ColumnElement, func, literal, select
from sqlalchemy.orm import QueryableAttribute

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.members.history import MembershipPeriod, Source
from portal.companies.members.queries import KNOWN_PHONE, NAME_IN_TEAM
from portal.companies.members.staff_records import StaffRecord
from portal.companies.models import Membership
from portal.companies.offices import offices_of
from portal.companies.queries import members_seen_by
from portal.core import clock
from portal.core.db.paging import Page, PageRequest, fetch_page
from portal.core.db.session import db
from portal.core.documents import Request
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.core.periods import Bound, Period
from portal.invitations.models import Invitation
from portal.invitations.reading.filters import accepted_in, invitations_seen_by

DEFAULT_DAYS = 30
NOBODY = UUID(int=0)  # the office of those who have none, and the recruiter of a founder

_DAY = timedelta(days=1)
_CHART_STEPS = 6  # more labels do not fit a phone


class By(enum.StrEnum):
    """A way to group the report. Each value is the filter that picks one group."""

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
        """The period before: as many whole months, or else as many days."""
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


class ReportLine(NamedTuple):
    now: Figures
    before: Figures


class Report(NamedTuple):
    total: ReportLine
    groups: dict[UUID | Source, ReportLine]


class Headcount(NamedTuple):
    day: date
    people: int  # at its end


class ReportedPerson(NamedTuple):
    period_row: MembershipPeriod
    membership: Membership | None  # none for a staff record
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
    By.OFFICE: (Invitation.office_id, MembershipPeriod.office_id),
    By.RECRUITER: (_RECRUITER, MembershipPeriod.recruiter_id),
    By.SOURCE: (Invitation.source, MembershipPeriod.source),
}


def report(access: Access, days: Days, by: By) -> Report:
    of_invitation, of_period = _GROUPS[by]
    lines = defaultdict[Any, ReportLine](lambda: ReportLine(Figures(), Figures()))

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
    fill(of_period, people, _periods_seen_by(access))
    total = lines[None]
    return Report(total, {key: line for key, line in lines.items() if key is not None})


def headcounts(access: Access, days: Days, on_the_eve: int) -> list[Headcount]:
    """Counts the team on evenly spaced days, from the period's eve to its last day or today.

    It reads only the `MembershipPeriod`s that began or ended since: no other changes the count.
    """
    zone, eve = access.company.zone, days.first - _DAY
    span = (min(days.last, clock.now().astimezone(zone).date()) - eve).days
    if span < 1:
        return []
    steps = span if span <= _CHART_STEPS + 1 else _CHART_STEPS  # a week keeps all its days
    points = [eve + round(span * step / steps) * _DAY for step in range(steps + 1)]
    ends = [datetime.combine(day + _DAY, time(), zone) for day in points]

    def since_the_eve(moment: QueryableAttribute[Any]) -> Counter[int]:
        """Counts the moments in each step, by the number of the point that ends it."""
        step = func.width_bucket(moment, literal(ends, ARRAY(moment.type))).label("step")
        query = select(step, func.count()).where(_periods_seen_by(access), moment >= ends[0])
        return Counter(dict(db.session.execute(query.group_by("step")).all()))

    began, ended = map(since_the_eve, (MembershipPeriod.began_at, MembershipPeriod.ended_at))
    changes = (began[step] - ended[step] for step in range(1, len(points)))
    return list(map(Headcount, points, accumulate(changes, initial=on_the_eve)))


def groupings(access: Access, days: Days) -> list[By]:
    """Gives the ways to group: by office only if one is open, or was in either period."""
    start = datetime.combine(days.before.first, time(), access.company.zone)
    has_offices = bool(access.company.office_ids) or any(
        office.archived_at and office.archived_at >= start
        for office in offices_of(access, archived_too=True)
    )
    return [by for by in By if by is not By.OFFICE or has_offices]


def people_behind(access: Access, wanted: PeopleRequest) -> Page[ReportedPerson]:
    period = Period.between(*wanted.days(access), access.company.zone)
    query = (
        select(
            MembershipPeriod,
            Membership,
            func.coalesce(NAME_IN_TEAM, StaffRecord.name),
            func.coalesce(KNOWN_PHONE, StaffRecord.phone_number),
        )
        .outerjoin_from(MembershipPeriod, Membership)
        .outerjoin(User, User.id == Membership.user_id)
        .outerjoin(StaffRecord, StaffRecord.id == MembershipPeriod.staff_record_id)
        .where(_periods_seen_by(access), _counts_as(wanted.who, period))
    )
    for column, value in (
        (MembershipPeriod.office_id, wanted.office_id),
        (MembershipPeriod.recruiter_id, wanted.recruiter_id),
    ):
        if value:
            query = query.where(column.is_(None) if value == NOBODY else column == value)
    if wanted.source:
        query = query.where(MembershipPeriod.source == wanted.source)
    return fetch_page(
        query, wanted, by=(MembershipPeriod.began_at, MembershipPeriod.id), item=ReportedPerson
    )


def _periods_seen_by(access: Access) -> ColumnElement[bool]:
    """Picks the stays that the reader sees: none of someone who has since moved beyond them."""
    seen = (MembershipPeriod.company_id == access.company.id) & access.within_reach(
        MembershipPeriod.office_id
    )
    if not access.is_limited:
        return seen
    members = select(Membership.id).where(members_seen_by(access)).correlate(None)
    return seen & (
        MembershipPeriod.membership_id.is_(None) | MembershipPeriod.membership_id.in_(members)
    )


def _counts_as(who: Who, period: Period) -> ColumnElement[bool]:
    if who is Who.JOINED:
        return MembershipPeriod.is_joining & period.holds(MembershipPeriod.began_at)
    if who is Who.LEFT:
        return MembershipPeriod.is_leaving & period.holds(MembershipPeriod.ended_at)
    return (MembershipPeriod.began_at < period.end) & (
        MembershipPeriod.ended_at.is_(None) | (MembershipPeriod.ended_at >= period.end)
    )
