"""When each manager last looked, so that the overview can show what is new."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import case
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Access
from portal.core import clock
from portal.core.db.session import Model, db, references

_BETWEEN_VISITS = timedelta(minutes=30)  # a reload is the same visit, and keeps the news on show
_NEWS_FOR_A_FIRST_VISIT = timedelta(days=7)


class Visit(Model):
    __tablename__ = "company_visits"

    company_id: Mapped[UUID] = mapped_column(references("companies"), primary_key=True)
    user_id: Mapped[UUID] = mapped_column(references("users"), primary_key=True)
    seen_at: Mapped[datetime]
    previous_visit_at: Mapped[datetime]


def note_visit(access: Access) -> datetime:
    """Returns when the visit before this one ended."""
    now = clock.now()
    is_new_visit = Visit.seen_at < now - _BETWEEN_VISITS
    previous = case((is_new_visit, Visit.seen_at), else_=Visit.previous_visit_at)
    return db.session.scalars(
        insert(Visit)
        .values(
            company_id=access.company.id,
            user_id=access.user_id,
            seen_at=now,
            previous_visit_at=now - _NEWS_FOR_A_FIRST_VISIT,
        )
        .on_conflict_do_update(
            constraint="pk_company_visits", set_={"seen_at": now, "previous_visit_at": previous}
        )
        .returning(Visit.previous_visit_at)
    ).one()
