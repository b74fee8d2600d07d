"""Tells from a provider's latest answers whether the fault is the provider's or the account's."""

import threading
from collections import defaultdict, deque
from collections.abc import Collection
from functools import partial
from typing import NamedTuple
from uuid import UUID

SILENCES_BEFORE_A_HOLD = 5
REFUSALS_BEFORE_A_HOLD = 3


class Refused(NamedTuple):
    detail: str | None
    company_id: UUID | None  # none for a code, whose text is ours
    phone: str


class OutageDetector:
    """Watches one provider's answers, as one worker has seen them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._silences: deque[bool] = deque(maxlen=SILENCES_BEFORE_A_HOLD)
        self._refusals: deque[Refused] = deque(maxlen=REFUSALS_BEFORE_A_HOLD)
        self._by_company = defaultdict[UUID | None, deque[Refused]](
            partial(deque, maxlen=REFUSALS_BEFORE_A_HOLD)
        )

    def note_answer(self, *, is_silence: bool) -> None:
        self._silences.append(is_silence)

    @property
    def is_an_outage(self) -> bool:
        return self._silences.count(True) == SILENCES_BEFORE_A_HOLD

    def note_success(self, company_id: UUID | None) -> None:
        with self._lock:
            self._refusals.clear()
            self._by_company.pop(company_id, None)

    def whom_to_hold(self, refused: Refused) -> list[UUID | None]:
        """Notes a refusal, and gives the companies whose SMS to hold.

        None means everyone, which one company's refusals alone never give.
        """
        with self._lock:
            own = self._by_company[refused.company_id]
            for latest in (self._refusals, own):
                _note(refused, latest)
            senders = {each.company_id for each in self._refusals}
            if _are_alike(self._refusals) and (len(senders) > 1 or senders == {None}):
                return [None]
            return [refused.company_id] if refused.company_id and _are_alike(own) else []


def _note(refused: Refused, latest: deque[Refused]) -> None:
    """Adds a refusal, once for a number: one person's retries say nothing about the account."""
    for earlier in [each for each in latest if each.phone == refused.phone]:
        latest.remove(earlier)
    latest.append(refused)


def _are_alike(refusals: Collection[Refused]) -> bool:
    return len(refusals) == REFUSALS_BEFORE_A_HOLD and len({each.detail for each in refusals}) == 1
