"""How a company's hiring is going."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ARRAY, DateTime, Select, bindparam, func, select

from portal.companies.access import Access
from portal.companies.built_once import built_once
from portal.core import clock
from portal.core.db.session import db
from portal.invitations.models import ANSWERED_AT, Invitation
from portal.invitations.reading.filters import invitations_seen_by
from portal.invitations.reading.queries import visible_views
from portal.invitations.reading.views import InvitationView
from portal.sms.queries import counting_delivered

LATEST = 500  # the funnel's two notes go by so many, and not by a company's whole past

_IS_ANSWERED = ANSWERED_AT.is_not(None)
_WEEKS = (
    func.unnest(*(bindparam(n, type_=ARRAY(DateTime(timezone=True))) for n in ("starts", "ends")))
    .table_valued("start", "stop")
    .render_derived()
)
_IN_THE_WEEK = (  # those sent, and those accepted
    (Invitation.created_at >= _WEEKS.c.start) & (Invitation.created_at < _WEEKS.c.stop),
    (_WEEKS.c.start <= ANSWERED_AT)
    & (_WEEKS.c.stop > ANSWERED_AT)
    & Invitation.accepted_at.is_not(None),
)


class FunnelNotes(NamedTuple):
    median_time_to_answer: timedelta | None  # of the latest answers
    delivered: int  # of the latest invitations


class Week(NamedTuple):
    monday: date
    invited: int
    accepted: int


class Answers(NamedTuple):
    latest: list[InvitationView]
    total: int


def funnel_notes(access: Access) -> FunnelNotes:
    return FunnelNotes(*_notes(access).one())


def recent_weeks(access: Access, how_many: int) -> list[Week]:
    """Counts by week. Weeks start on Monday, in the company's time zone."""
    zone = access.company.zone
    today = clock.now().astimezone(zone).date()
    mondays = [
        today - timedelta(days=today.weekday(), weeks=n) for n in range(how_many - 1, -2, -1)
    ]
    bounds = [datetime.combine(monday, time(), zone) for monday in mondays]
    rows = _weeks(access, starts=bounds[:-1], ends=bounds[1:])
    return [Week(monday, *row) for monday, row in zip(mondays[:-1], rows, strict=True)]


def answers_since(access: Access, since: datetime, limit: int) -> Answers:
    rows = _answers(access, since=since, most=limit).all()
    views = visible_views(access, [id_ for id_, _ in rows])
    return Answers([views[id_] for id_, _ in rows if id_ in views], rows[0][1] if rows else 0)


def count_answers_since(access: Access, since: datetime) -> Sequence[int]:
    """Counts those who accepted, and those who declined."""
    counts = select(func.count(Invitation.accepted_at), func.count(Invitation.declined_at))
    return db.session.execute(counts.where(invitations_seen_by(access), since < ANSWERED_AT)).one()


@built_once
def _notes(access: Access) -> Select[Any, int]:
    seen = invitations_seen_by(access)
    waits = select((ANSWERED_AT - Invitation.created_at).label("wait")).where(seen, _IS_ANSWERED)
    wait = waits.order_by(ANSWERED_AT.desc()).limit(LATEST).subquery().c.wait
    latest = select(Invitation.id).where(seen).order_by(Invitation.created_at.desc()).limit(LATEST)
    delivered = counting_delivered(access.company.id, latest).scalar_subquery()
    return select(func.percentile_cont(0.5).within_group(wait), delivered)


@built_once
def _weeks(access: Access) -> Select[*tuple[Any, ...]]:
    theirs = select(func.count()).where(invitations_seen_by(access)).correlate(_WEEKS)
    counts = (theirs.where(which).scalar_subquery() for which in _IN_THE_WEEK)
    return select(*counts).select_from(_WEEKS).order_by(_WEEKS.c.start)


@built_once
def _answers(access: Access) -> Select[UUID, int]:
    theirs = select(Invitation.id, func.count().over()).where(invitations_seen_by(access))
    recent = theirs.where(bindparam("since") < ANSWERED_AT)
    return recent.order_by(ANSWERED_AT.desc()).limit(bindparam("most"))
