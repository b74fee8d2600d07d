"""Asks in one statement which jobs have work, so that none has to ask for itself.

With nothing to do, it waits inside PostgreSQL until anything is written. `NOTIFY` would be a little
quicker, but it makes all notifying commits take turns, and does not pass through a pooler.
"""

import math
import time
from collections.abc import Callable, Sequence

from sqlalchemy import Text, func, select

from portal.core.db.statements import Prepared, run
from portal.core.features import POLL_SECONDS, Job

UNWOKEN_SECONDS = 60  # a job with `when` runs this often anyway

_LONGEST_WAIT_SECONDS = 0.8  # work also falls due by the clock, and the watchdog minds a longer one
_WAIT = "SELECT identity.wait_for_a_write(%(seen)s, %(pause)s, %(pauses)s)::text"


class Lookout:
    def __init__(self, jobs: Sequence[Job], wake: Callable[[Job], object]) -> None:
        conditions = {job: job.when for job in jobs if job.when is not None}
        snapshot = func.pg_current_snapshot().cast(Text)
        self._look = Prepared(lambda: select(snapshot, *conditions.values()))
        self._woken_at = dict.fromkeys(conditions, -math.inf)
        self._wake = wake

    def step(self) -> bool:
        """Wakes the jobs that have work, and waits until it is worth looking again."""
        try:
            ((seen, *answers),) = self._look()
        except Exception:  # such as a lock on one job's table, which must not stop the others
            for job in self._woken_at:
                self._wake(job)
            raise
        for job, has_work in zip(self._woken_at, answers, strict=True):
            if has_work and time.monotonic() >= self._woken_at[job] + job.every_seconds:
                self._woken_at[job] = time.monotonic()
                self._wake(job)
        if any(answers):  # a job that was just ending may have missed its call
            time.sleep(POLL_SECONDS)
        else:
            pauses = round(_LONGEST_WAIT_SECONDS / POLL_SECONDS)
            run(_WAIT, seen=seen, pause=POLL_SECONDS, pauses=pauses)
        return True
