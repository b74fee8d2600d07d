"""Texting many people at once: each at most once a day, within the company's allowance."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import func, select

from portal.companies.models import CompanyInfo
from portal.core import clock
from portal.core.db.session import db
from portal.core.errors import ConcurrencyConflict
from portal.core.i18n import N_
from portal.core.signing import keyed_hash
from portal.sms.direct import queue_direct, texts_today
from portal.sms.limits import next_morning, room_for_repeats
from portal.sms.models import IS_WAITING, Message, MessageKind
from portal.sms.queueing import sends_invitations
from portal.sms.resending import SmsTurnedOff
from portal.sms.stops import stops_by_phone
from portal.sms.texts import parts_of

_OF_USE_FOR = timedelta(days=3)


class OthersWouldBeTexted(ConcurrencyConflict):
    message = N_("The list has changed, so nothing was sent. Check it again")


class Round(NamedTuple):
    """Which phones an SMS would go to now, and how many are left out."""

    company: CompanyInfo
    kind: MessageKind
    text_for: Callable[[str], str]
    going: Sequence[str]
    stopped: int
    texted_today: int
    over_the_allowance: int

    @property
    def sample(self) -> str:
        return self.text_for(self.going[0])

    @property
    def parts(self) -> int:
        return parts_of(self.sample) * len(self.going)

    @property
    def digest(self) -> str:
        return keyed_hash("round", *self.going).hex()

    def send(self, listed: str | None, *, in_the_morning: bool) -> int:
        """Queues the SMS if they are those that the page `listed`, and says how many."""
        if listed not in (None, self.digest):
            raise OthersWouldBeTexted
        queue_direct(
            self.kind,
            self.company.id,
            {phone: self.text_for(phone) for phone in self.going},
            stale_at=clock.now() + _OF_USE_FOR,
            not_before=next_morning(self.company) if in_the_morning else None,
        )
        return len(self.going)


def plan_round(
    company: CompanyInfo, kind: MessageKind, phones: Sequence[str], text_for: Callable[[str], str]
) -> Round:
    """To send it, hold the company's batch lock."""
    company.require_open_to_agents()
    if not sends_invitations():
        raise SmsTurnedOff
    stops, texted = stops_by_phone(company.id, phones), texts_today(company.id, phones)
    due = [phone for phone in phones if phone not in stops and not texted[phone]]
    queued = select(func.count()).where(Message.company_id == company.id, IS_WAITING)
    going = due[: max(room_for_repeats(company.id) - db.session.scalars(queued).one(), 0)]
    left_out = (len(stops), len(phones) - len(due) - len(stops), len(due) - len(going))
    return Round(company, kind, text_for, going, *left_out)
