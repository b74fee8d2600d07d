"""How the background jobs are doing. It is in the database, so any process can tell for all."""

import threading
from collections import Counter
from datetime import datetime

import structlog
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import DATABASE_IS_AWAY, Model, db, first_line, transaction

log = structlog.get_logger()


class JobRecord(Model):
    __tablename__ = "job_records"

    name: Mapped[str] = mapped_column(primary_key=True)
    runs: Mapped[int]
    failures: Mapped[int]
    succeeded_at: Mapped[datetime | None]


class JobTally:
    """One worker's runs since it last wrote them down. Jobs run too often to write each."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()
        self._succeeded_at: dict[str, datetime] = {}

    def note(self, job: str, *, failed: bool) -> None:
        with self._lock:
            self._runs[job] += 1
            self._failures[job] += failed
            if not failed:
                self._succeeded_at[job] = clock.now()

    def write_down(self) -> bool:
        """Adds the counts to the database. If it is away, they wait for the next time."""
        with self._lock:
            runs, failures = self._runs.copy(), self._failures.copy()
        now = clock.now()  # it may have stepped back since a success
        with transaction():
            for job in sorted(runs):  # two workers must not deadlock
                succeeded_at = self._succeeded_at.get(job)
                _add(job, runs[job], failures[job], succeeded_at and min(succeeded_at, now))
        with self._lock:
            self._runs -= runs
            self._failures -= failures
        return False


def log_failure(job: str, error: BaseException) -> None:
    if isinstance(error, DATABASE_IS_AWAY):
        log.warning("database.unavailable", job=job, error=first_line(error))
    else:
        log.error("job.failed", job=job, exc_info=error)


def job_records() -> list[JobRecord]:
    return list(db.session.scalars(select(JobRecord).order_by(JobRecord.name)))


def _add(job: str, runs: int, failures: int, succeeded_at: datetime | None) -> None:
    new = insert(JobRecord).values(
        name=job, runs=runs, failures=failures, succeeded_at=succeeded_at
    )
    totals = {
        "runs": JobRecord.runs + runs,
        "failures": JobRecord.failures + failures,
        "succeeded_at": func.greatest(JobRecord.succeeded_at, new.excluded.succeeded_at),
    }
    db.session.execute(new.on_conflict_do_update(index_elements=["name"], set_=totals))
