"""So many a day, counted in the database."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from sqlalchemy import func, update
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import Model, db
from portal.core.db.statements import Step, run


class DailyCount(Model):
    __tablename__ = "daily_counts"

    name: Mapped[str] = mapped_column(primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    used: Mapped[int]


_USED = "SELECT used FROM identity.daily_counts WHERE name = %(quota)s AND day = %(day)s"
_TAKE = """
INSERT INTO identity.daily_counts AS today (name, day, used)
SELECT %(quota)s, %(day)s, %(amount)s WHERE %(amount)s <= %(limit)s AND {go_ahead}
ON CONFLICT (name, day) DO UPDATE SET used = today.used + excluded.used
WHERE today.used + excluded.used <= %(limit)s RETURNING true
"""


@dataclass(frozen=True)
class DailyQuota:
    name: str
    limit: int
    zone: tzinfo = UTC  # whose midnight renews it

    @property
    def started_at(self) -> datetime:
        return datetime.combine(self._today, time(), self.zone).astimezone(UTC)

    @property
    def resets_at(self) -> datetime:
        return datetime.combine(self._today + timedelta(days=1), time(), self.zone).astimezone(UTC)

    def used(self) -> int:
        return sum(used for (used,) in run(_USED, quota=self.name, day=self._today))

    def left(self) -> int:
        return max(self.limit - self.used(), 0)

    def take(self, amount: int) -> bool:
        """Takes the whole amount or nothing.

        Others wait for this count until commit: take it last.
        """
        return bool(self.taking(amount).run())

    def taking(self, amount: int) -> Step:
        values = {"quota": self.name, "day": self._today, "amount": amount, "limit": self.limit}
        return Step(_TAKE, values)

    def give_back(self, amount: int) -> None:
        db.session.execute(
            update(DailyCount)
            .where(DailyCount.name == self.name, DailyCount.day == self._today)
            .values(used=func.greatest(DailyCount.used - amount, 0))
        )

    @property
    def _today(self) -> date:
        return clock.now().astimezone(self.zone).date()
