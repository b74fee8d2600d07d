"""The last form that each browser sent, so that a second tap gets the first one's answer."""

import time
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import Model, db, transaction
from portal.core.signing import seal, unseal

DOUBLE_TAP = timedelta(seconds=10)
_LOOK_AGAIN_SECONDS = 0.05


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
        while True:
            with transaction():
                if self._is_first():
                    return None
                answer = db.session.scalar(select(LastSubmission.answer).where(self._is_stored))
            if answer:
                return unseal("answer", answer)
            time.sleep(_LOOK_AGAIN_SECONDS)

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
        is_news = ~self._is_stored | ~LastSubmission.updated_at.between(
            now - DOUBLE_TAP, clock.horizon()
        )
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
