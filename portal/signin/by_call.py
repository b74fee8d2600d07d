"""Proving a phone by the person's own call.

A confirmed call makes a long code work, which only the browser that asked can derive. The page that
wanted a code then takes it like any other, so the proof has that page's purpose and is used once.
"""

import enum
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID, uuid4

import structlog
from sqlalchemy import ForeignKey, Index, LargeBinary, String, select
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.codes import Challenge, Voucher, asking_by
from portal.core import clock
from portal.core.call_pool import CallPool, Task
from portal.core.db.rate_limits import take_back_last_hits
from portal.core.db.session import NOW, Model, advisory_lock, db, transaction
from portal.core.errors import RateLimited
from portal.core.i18n import N_
from portal.core.phones import mask_phone
from portal.core.signing import keyed_hash
from portal.settings import current_settings
from portal.sms.models import SCHEMA, Message
from portal.sms.outcomes import Channel, Reason, SmsStatus
from portal.sms.providers.base import AccountFailure, ProviderError
from portal.sms.providers.smsru_calls import CALL_IN, CHECK_LASTS, has_called, open_check
from portal.sms.queueing import catching_the_code
from portal.sms.sender.holds import hold_queue, release_queue

ASK_EVERY = timedelta(seconds=2)

_AT_ONCE = 8
LEASE = timedelta(seconds=10)
TO_OPEN = timedelta(seconds=30)  # then the person has stopped waiting for a number
_TO_REDIAL = timedelta(minutes=2)  # a dropped call sounds like a failed one, and a late one counts

log = structlog.get_logger()


class CallIsAwaited(RateLimited):
    message = N_("A call from this number is awaited elsewhere. Do not call. Try again in %(wait)s")


class CallState(enum.StrEnum):
    OPENING = "Opening"
    WAITING = "Waiting"
    CONFIRMED = "Confirmed"
    LAPSED = "Lapsed"
    FAILED = "Failed"


class CallCheck(Model):
    __tablename__ = "call_checks"
    __table_args__ = (
        Index("ix_call_checks_due", "look_at", postgresql_where="look_at IS NOT NULL"),
        SCHEMA,
    )

    id: Mapped[UUID] = mapped_column(primary_key=True)
    phone_number: Mapped[str] = mapped_column(String(32), index=True)
    browser: Mapped[bytes]
    challenge: Mapped[bytes]
    code_hash: Mapped[bytes]
    asker: Mapped[bytes]
    counters: Mapped[list[bytes] | None] = mapped_column(ARRAY(LargeBinary))  # that it has hit
    # None for a phone that would get no code. Until it has called, it looks like any other.
    message_id: Mapped[UUID | None] = mapped_column(
        ForeignKey(Message.id, ondelete="CASCADE"), index=True
    )
    state: Mapped[CallState]
    check_id: Mapped[str | None]
    number_to_call: Mapped[str | None]
    look_at: Mapped[datetime | None]
    ends_at: Mapped[datetime]  # until then the provider may take a call for it

    @property
    def state_now(self) -> CallState:
        """The state by the clock: a page must stop asking in time, even with no worker running."""
        if self.state is CallState.OPENING and clock.now() >= self.ends_at - CHECK_LASTS:
            return CallState.FAILED
        if self.state is CallState.WAITING and clock.now() >= self.ends_at:
            return CallState.LAPSED
        return self.state


def ask_for_call(challenge: Challenge, browser: str, ask: Callable[[], None]) -> UUID:
    """Opens a check. `ask` would send a code, so a call has a code's limits and budgets.

    A phone has one check at a time: its owner's call would confirm a stranger's too. So would
    a second call, so another browser must also wait a little after the check has ended.
    """
    now, mark = clock.now(), keyed_hash("calling browser", browser)
    advisory_lock(f"call:{challenge.phone}")
    theirs = select(CallCheck).where(
        CallCheck.phone_number == challenge.phone, CallCheck.ends_at > now - _TO_REDIAL
    )
    for other in db.session.scalars(theirs):
        if other.browser != mark:
            raise CallIsAwaited(other.ends_at + _TO_REDIAL - now)
        if other.ends_at <= now:
            continue
        if other.challenge != challenge.key:
            raise CallIsAwaited(other.ends_at - now)
        if other.look_at:
            return other.id
    with asking_by(Channel.CALL, carries_the_code=False), catching_the_code() as caught:
        ask()
    for message in caught:
        message.channel, message.attempts, message.sent_at = Channel.CALL, 1, now
        message.provider, message.parts = "smsru", 0
        message.advance(SmsStatus.SENT, None, now)  # its code goes nowhere
    db.session.flush()
    check_id = uuid4()
    db.session.add(
        CallCheck(
            id=check_id,
            phone_number=challenge.phone,
            browser=mark,
            counters=[challenge.requests.key, challenge.own(challenge.requests).key],
            message_id=caught[0].id if caught else None,
            state=CallState.OPENING,
            look_at=now,
            ends_at=now + TO_OPEN + CHECK_LASTS,
            **Voucher.of(challenge, code_of(check_id, browser))._asdict(),
        )
    )
    return check_id


def find_check(check_id: UUID, browser: str) -> CallCheck | None:
    check = db.session.get(CallCheck, check_id)
    return check if check and check.browser == keyed_hash("calling browser", browser) else None


def code_of(check_id: UUID, browser: str) -> str:
    return str(int.from_bytes(keyed_hash("call code", str(check_id), browser)[:16]))


_DUE = select(CallCheck).where(CallCheck.look_at <= NOW)
A_CALL_IS_AWAITED = _DUE.exists()


class CallChecker(CallPool):
    def __init__(self) -> None:
        super().__init__(_AT_ONCE)

    def _next_tasks(self, limit: int) -> list[Task]:
        due = _DUE.order_by(CallCheck.look_at)
        with transaction():
            checks = db.session.scalars(due.limit(limit).with_for_update(skip_locked=True)).all()
            for check in checks:
                check.look_at = clock.now() + LEASE
        return [partial(_look, check) for check in checks]


def _look(seen: CallCheck) -> None:
    settings, opened, called, detail = current_settings(), None, None, None
    try:
        if seen.check_id:
            called = has_called(settings, seen.check_id)
        elif seen.state_now is CallState.OPENING:
            opened = open_check(settings, seen.phone_number)
    except ProviderError as error:
        detail = str(error)
        log.warning("call.unavailable", detail=detail, phone=mask_phone(seen.phone_number))
        if isinstance(error, AccountFailure):  # so that the console and the alerts say so
            with transaction():
                hold_queue(detail, CALL_IN)
    with transaction():
        check, now = db.session.get(CallCheck, seen.id, with_for_update=True), clock.now()
        if check is None or check.look_at is None:  # erased, or settled by another worker
            return
        check.look_at = now + ASK_EVERY
        if opened:
            check.check_id, check.number_to_call = opened
            release_queue(now, CALL_IN)
            check.state, check.ends_at = CallState.WAITING, now + CHECK_LASTS
        elif called:
            _end(check, CallState.CONFIRMED)
        elif check.check_id is None:
            _end(check, CallState.FAILED, detail)
        elif called is False or now >= check.ends_at:
            _end(check, CallState.LAPSED, detail)


def _end(check: CallCheck, state: CallState, detail: str | None = None) -> None:
    check.state, check.look_at = state, None
    if state is not CallState.FAILED:  # a request that got no answer may have opened one
        check.ends_at = clock.now()
    else:
        take_back_last_hits(check.counters or ())
    if check.message_id is None:
        return
    message = db.session.get_one(Message, check.message_id, with_for_update=True)
    message.detail, message.provider_id = detail, check.check_id
    if state is CallState.CONFIRMED:
        Voucher(check.challenge, check.code_hash, check.asker).honour()
        message.advance(SmsStatus.DELIVERED, None, clock.now())
    else:
        message.advance(
            SmsStatus.FAILED,
            Reason.STALE if state is CallState.LAPSED else Reason.REJECTED,
            clock.now(),
        )
