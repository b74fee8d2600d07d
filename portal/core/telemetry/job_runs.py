"""How the background jobs are doing. It is in the database, so any process can tell for all."""

import threading
from collections import Counter
from datetime import datetime

import structlog
from sqlalchemy import select
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import DATABASE_IS_AWAY, Model, db, first_line
from portal.core.db.statements import as_json, run

log = structlog.get_logger()


class JobRecord(Model):
    __tablename__ = "job_records"

    name: Mapped[str] = mapped_column(primary_key=True)
    runs: Mapped[int]
    failures: Mapped[int]
    succeeded_at: Mapped[datetime | None]


_ADD = """
INSERT INTO identity.job_records AS total (name, runs, failures, succeeded_at)
SELECT name, runs, failures, succeeded_at
FROM json_populate_recordset(NULL::identity.job_records, %(jobs)s)
ON CONFLICT (name) DO UPDATE SET runs = total.runs + excluded.runs,
    failures = total.failures + excluded.failures,
    succeeded_at = greatest(total.succeeded_at, excluded.succeeded_at)
"""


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
        latest = {job: min(at, now) for job, at in self._succeeded_at.copy().items()}
        rows = (
            {
                "name": job,
                "runs": runs[job],
                "failures": failures[job],
                "succeeded_at": latest.get(job),
            }
            for job in sorted(runs)  # two workers must not deadlock
        )
        run(_ADD, jobs=as_json(rows))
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
