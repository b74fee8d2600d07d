"""The director's report: a period's hiring beside the period before."""

import enum
from calendar import monthrange
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import product
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Select, func, select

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


_RECRUITER = func.coalesce(Invitation.company_key_id, Invitation.invited_by_user_id)
_GROUPS: dict[By, tuple[Any, Any]] = {
    By.OFFICE: (Invitation.office_id, Spell.office_id),
    By.RECRUITER: (_RECRUITER, Spell.recruiter_id),
    By.SOURCE: (Invitation.source, Spell.source),
}


def report(access: Access, days: Days, by: By) -> Report:
    now, before = (Period.between(*each, access.company.zone) for each in (days, days.before))
    both, (of_invitation, of_spell) = Period(before.start, now.end), _GROUPS[by]
    seconds = func.date_part("epoch", Invitation.accepted_at - Invitation.created_at)
    sent = select(*(func.count().filter(p.holds(Invitation.created_at)) for p in (now, before)))
    accepted = select(
        *(
            figure.filter(period.holds(Invitation.accepted_at))
            for figure in (func.count(), func.percentile_cont(0.5).within_group(seconds))
            for period in (now, before)
        )
    )
    spells = select(
        *(func.count().filter(_counts_as(who, p)) for who in Who for p in (now, before))
    )

    lines = defaultdict[Any, Line](lambda: Line(Figures(), Figures()))
    seen = invitations_seen_by(access)
    for names, query, group in (
        (["invited"], sent.where(seen, both.holds(Invitation.created_at)), of_invitation),
        (["accepted", "time_to_accept"], accepted.where(seen, accepted_in(both)), of_invitation),
        (list(Who), _seen_spells(access, spells.select_from(Spell)), of_spell),
    ):
        with_total = query.add_columns(group, func.grouping(group)).group_by(func.rollup(group))
        for *values, key, is_total in db.session.execute(with_total):
            if any(values):
                _fill(lines[None if is_total else key or NOBODY], names, values)
    total = lines[None]
    return Report(total, {key: line for key, line in lines.items() if key is not None})


def people_behind(access: Access, wanted: PeopleRequest) -> Page[Person]:
    period = Period.between(*wanted.days(access), access.company.zone)
    query = (
        select(Spell, Membership, NAME_IN_TEAM, KNOWN_PHONE)
        .join_from(Spell, Membership)
        .join(User)
        .where(_counts_as(wanted.who, period))
    )
    for column, value in (
        (Spell.office_id, wanted.office_id),
        (Spell.recruiter_id, wanted.recruiter_id),
    ):
        if value:
            query = query.where(column.is_(None) if value == NOBODY else column == value)
    if wanted.source:
        query = query.where(Spell.source == wanted.source)
    return fetch_page(
        _seen_spells(access, query), wanted, by=(Spell.began_at, Spell.id), item=Person
    )


def _seen_spells(access: Access, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """Someone who has since moved to an office beyond the reader's is gone from the past too."""
    query = query.where(Spell.company_id == access.company.id, access.within_reach(Spell.office_id))
    if not access.is_limited:
        return query
    return query.where(
        Spell.membership_id.in_(
            select(Membership.id).where(members_seen_by(access)).correlate(None)
        )
    )


def _counts_as(who: Who, period: Period) -> ColumnElement[bool]:
    if who is Who.JOINED:
        return Spell.is_joining & period.holds(Spell.began_at)
    if who is Who.LEFT:
        return Spell.is_leaving & period.holds(Spell.ended_at)
    return (Spell.began_at < period.end) & (
        Spell.ended_at.is_(None) | (Spell.ended_at >= period.end)
    )


def _fill(line: Line, names: Sequence[str], values: Sequence[Any]) -> None:
    """Each name has two values: the period's, then the one before."""
    for (name, figures), value in zip(product(names, line), values, strict=True):
        is_a_time = name == "time_to_accept" and value is not None
        setattr(figures, name, timedelta(seconds=value) if is_a_time else value)
