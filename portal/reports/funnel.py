"""How a company's hiring is going."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import InstrumentedAttribute

from portal.companies.access import Access
from portal.core import clock
from portal.core.db.session import db
from portal.invitations.inviting.creating import LONGEST_LIFE
from portal.invitations.models import Invitation, Status
from portal.invitations.reading.filters import invitations_seen_by
from portal.invitations.reading.queries import visible_views
from portal.invitations.reading.views import InvitationView

_ANSWERED_AT = func.coalesce(Invitation.accepted_at, Invitation.declined_at)


@dataclass(frozen=True)
class Funnel:
    by_status: dict[Status, int]
    median_time_to_answer: timedelta | None

    @property
    def invited(self) -> int:
        return sum(self.by_status.values())


class Week(NamedTuple):
    monday: date
    invited: int
    accepted: int


class Answers(NamedTuple):
    latest: list[InvitationView]
    total: int


def median_time_to_answer(access: Access) -> timedelta | None:
    seconds = func.date_part("epoch", _ANSWERED_AT - Invitation.created_at)  # intervals sort slowly
    median = db.session.scalar(
        select(func.percentile_cont(0.5).within_group(seconds)).where(
            invitations_seen_by(access), _ANSWERED_AT.is_not(None)
        )
    )
    return None if median is None else timedelta(seconds=median)


def recent_weeks(access: Access, how_many: int) -> list[Week]:
    """Counts by week. Weeks start on Monday, in the company's time zone."""
    zone = access.company.zone
    today = clock.now().astimezone(zone).date()
    mondays = [today - timedelta(days=today.weekday(), weeks=n) for n in reversed(range(how_many))]
    starts = [datetime.combine(monday, time(), zone) for monday in mondays]

    def per_week(column: InstrumentedAttribute[datetime | None]) -> Sequence[int]:
        counts = (func.count().filter(column >= a, column < b) for a, b in pairwise([*starts, end]))
        query = select(*counts).where(_open_since(access, starts[0]), column >= starts[0])
        return db.session.execute(query).one()

    end = starts[-1] + timedelta(weeks=1)
    invited, accepted = per_week(Invitation.created_at), per_week(Invitation.accepted_at)
    return list(map(Week, mondays, invited, accepted))


def answers_since(access: Access, since: datetime, limit: int) -> Answers:
    rows = db.session.execute(
        select(Invitation.id, func.count().over())
        .where(_open_since(access, since), since < _ANSWERED_AT)
        .order_by(_ANSWERED_AT.desc())
        .limit(limit)
    ).all()
    views = visible_views(access, [id_ for id_, _ in rows])
    return Answers([views[id_] for id_, _ in rows], rows[0][1] if rows else 0)


def count_answers_since(access: Access, since: datetime) -> Sequence[int]:
    """Counts those who accepted, and those who declined."""
    counts = (
        func.count().filter(at > since) for at in (Invitation.accepted_at, Invitation.declined_at)
    )
    return db.session.execute(select(*counts).where(_open_since(access, since))).one()


def _open_since(access: Access, moment: datetime) -> ColumnElement[bool]:
    """Picks those young enough to have been answered since, as the index is by creation."""
    is_recent = Invitation.created_at >= moment - LONGEST_LIFE
    return invitations_seen_by(access) & is_recent
