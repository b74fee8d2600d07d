"""The last form that each browser sent, so that a second tap gets the first one's answer."""

import time
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, case, delete, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import Model, db, transaction
from portal.core.request_limit import GUESTS_PATIENCE_SECONDS
from portal.core.signing import seal, unseal

DOUBLE_TAP = timedelta(seconds=10)
# A guest's form may wait its turn. Past this, the process that had it has died.
_UNDER_WAY = timedelta(seconds=GUESTS_PATIENCE_SECONDS) + DOUBLE_TAP
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


class LastSubmission(Model):
    __tablename__ = "last_submissions"

    browser: Mapped[bytes] = mapped_column(primary_key=True)
    fingerprint: Mapped[bytes]
    answer: Mapped[str | None]  # sealed, since it may sign someone in; none while it is under way
    updated_at: Mapped[datetime]


class Submission(NamedTuple):
    browser: bytes
    fingerprint: bytes

    def claim(self) -> str | None:
        """None for a first submission.

        A repeat waits, with no connection, for the first's answer.
        """
        pause = _SHORTEST_PAUSE
        while True:
            with transaction():
                if self._is_first():
                    return None
                answer = db.session.scalar(select(LastSubmission.answer).where(self._is_stored))
            if answer:
                return unseal("answer", answer)
            time.sleep(pause)
            pause = min(1.25 * pause, _LONGEST_PAUSE)  # a waiting crowd must not add to the load

    def finish(self, answer: str | None) -> None:
        """Stores the answer for a repeat. With none, a repeat is handled afresh."""
        with transaction():
            if answer is None:
                db.session.execute(delete(LastSubmission).where(self._is_stored))
            else:
                kept = {"answer": seal("answer", answer), "updated_at": clock.now()}
                db.session.execute(update(LastSubmission).where(self._is_stored).values(kept))

    def _is_first(self) -> bool:
        now = clock.now()
        fresh = {"fingerprint": self.fingerprint, "answer": None, "updated_at": now}
        since = case((LastSubmission.answer.is_(None), now - _UNDER_WAY), else_=now - DOUBLE_TAP)
        is_news = ~self._is_stored | ~LastSubmission.updated_at.between(since, clock.horizon())
        claim = (
            insert(LastSubmission)
            .values(browser=self.browser, **fresh)
            .on_conflict_do_update(constraint="pk_last_submissions", set_=fresh, where=is_news)
        )
        return db.session.scalar(claim.returning(LastSubmission.browser)) is not None

    @property
    def _is_stored(self) -> ColumnElement[bool]:
        is_this_browser = LastSubmission.browser == self.browser
        return is_this_browser & (LastSubmission.fingerprint == self.fingerprint)
