"""So many a day, counted in the database. Days are UTC days."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.database import Model, db


class DailyCount(Model):
    __tablename__ = "daily_counts"

    name: Mapped[str] = mapped_column(primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    used: Mapped[int]


@dataclass(frozen=True)
class DailyQuota:
    name: str
    limit: int

    @property
    def started_at(self) -> datetime:
        return datetime.combine(_today(), time(), UTC)

    @property
    def resets_at(self) -> datetime:
        return self.started_at + timedelta(days=1)

    def used(self) -> int:
        today = select(DailyCount.used).where(
            DailyCount.name == self.name, DailyCount.day == _today()
        )
        return db.session.scalar(today) or 0

    def left(self) -> int:
        return max(self.limit - self.used(), 0)

    def take(self, amount: int) -> bool:
        """All or nothing. Others wait for this count until commit, so take it last."""
        total = DailyCount.used + amount
        counted = (
            insert(DailyCount)
            .values(name=self.name, day=_today(), used=amount)
            .on_conflict_do_update(
                constraint="pk_daily_counts", set_={"used": total}, where=total <= self.limit
            )
            .returning(DailyCount.used)
        )
        return amount <= self.limit and db.session.scalar(counted) is not None

    def give_back(self, amount: int) -> None:
        db.session.execute(
            update(DailyCount)
            .where(DailyCount.name == self.name, DailyCount.day == _today())
            .values(used=func.greatest(DailyCount.used - amount, 0))
        )


def _today() -> date:
    return clock.now().date()
