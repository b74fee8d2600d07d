"""How many SMS parts each company has cost, by calendar month in UTC."""

from collections.abc import Collection
from datetime import UTC, date, datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Date, func, select

from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.sms.models import Message

_USUAL_PARTS = 2  # for those sent before parts were counted


class Usage(NamedTuple):
    month: date
    messages: int = 0
    parts: int = 0


def usage_by_month(company_ids: Collection[UUID], months: int) -> dict[UUID, list[Usage]]:
    """Each company's usage by month, oldest first. Codes belong to no company."""
    now = clock.now()
    indexes = (now.year * 12 + now.month - 1 - ago for ago in reversed(range(months)))
    firsts = [date(index // 12, index % 12 + 1, 1) for index in indexes]
    since = datetime(firsts[0].year, firsts[0].month, 1, tzinfo=UTC)
    month = func.date_trunc("month", Message.sent_at).cast(Date).label("month")
    parts = func.sum(func.coalesce(Message.parts, _USUAL_PARTS))
    rows = db.session.execute(
        select(Message.company_id, month, func.count(), parts)
        .where(is_one_of(Message.company_id, company_ids), Message.sent_at >= since)
        .group_by(Message.company_id, month)
    )
    found = {(id_, first): Usage(first, count, int(total)) for id_, first, count, total in rows}
    return {id_: [found.get((id_, first), Usage(first)) for first in firsts] for id_ in company_ids}
