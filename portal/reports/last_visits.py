"""When each manager last looked, so that the overview can show what is new."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Access
from portal.core import clock
from portal.core.db.session import Model, references
from portal.core.db.statements import run

_BETWEEN_VISITS = timedelta(minutes=30)  # a reload is the same visit, and keeps the news on show
_NEWS_FOR_A_FIRST_VISIT = timedelta(days=7)


class Visit(Model):
    __tablename__ = "company_visits"

    company_id: Mapped[UUID] = mapped_column(references("companies"), primary_key=True)
    user_id: Mapped[UUID] = mapped_column(references("users"), primary_key=True)
    seen_at: Mapped[datetime]
    previous_visit_at: Mapped[datetime]


_NOTE = """
INSERT INTO identity.company_visits AS last (company_id, user_id, seen_at, previous_visit_at)
VALUES (%(company)s, %(user)s, %(now)s, %(first)s)
ON CONFLICT (company_id, user_id) DO UPDATE SET seen_at = %(now)s, previous_visit_at =
    CASE WHEN last.seen_at < %(ended)s THEN last.seen_at ELSE last.previous_visit_at END
RETURNING previous_visit_at
"""


def note_visit(access: Access) -> datetime:
    """Returns when the visit before this one ended."""
    now = clock.now()
    times = {"now": now, "first": now - _NEWS_FOR_A_FIRST_VISIT, "ended": now - _BETWEEN_VISITS}
    previous: datetime = run(_NOTE, company=access.company.id, user=access.user_id, **times)[0][0]
    return previous
