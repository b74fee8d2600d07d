"""A message's attempts, each on one channel of one provider.

Most messages have one, so the latest is in the message's own row and only those before it are here.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, func, select
from sqlalchemy.orm import Mapped, mapped_column

from portal.core.db.session import Model, db, is_one_of
from portal.sms.models import SCHEMA, Message
from portal.sms.outcomes import Channel, SmsStatus


class Attempt(Model):
    __tablename__ = "earlier_attempts"
    __table_args__ = (SCHEMA,)

    message_id: Mapped[UUID] = mapped_column(
        ForeignKey(Message.id, ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[int] = mapped_column(primary_key=True)
    channel: Mapped[Channel]
    provider: Mapped[str | None]
    status: Mapped[SmsStatus]  # Cancelled, if the provider did not take it
    detail: Mapped[str | None]
    parts: Mapped[int | None]
    cost: Mapped[str | None]
    started_at: Mapped[datetime]


def close_attempt(message: Message, status: SmsStatus = SmsStatus.CANCELLED) -> None:
    """Files the latest attempt as an earlier one, before the message waits for another."""
    if attempt := _latest(message):
        attempt.status, attempt.parts, attempt.cost = status, 0, None
        db.session.add(attempt)
    message.detail = message.cost = message.provider_id = None


def first_refused_as(message: Message, detail: str | None) -> datetime | None:
    first = select(func.min(Attempt.started_at))
    return db.session.scalar(
        first.where(Attempt.message_id == message.id, Attempt.detail == detail)
    )


def attempts_of(messages: Sequence[Message]) -> dict[UUID, list[Attempt]]:
    """All the attempts of each message, oldest first."""
    retried = [message.id for message in messages if message.attempts > bool(message.sent_at)]
    earlier = select(Attempt).where(is_one_of(Attempt.message_id, retried)).order_by(Attempt.number)
    found = defaultdict(list)
    for attempt in (*(db.session.scalars(earlier) if retried else ()), *map(_latest, messages)):
        if attempt:
            found[attempt.message_id].append(attempt)
    return found


def _latest(message: Message) -> Attempt | None:
    if message.sent_at is None:
        return None
    same = {
        n: getattr(message, n) for n in ("channel", "provider", "status", "detail", "parts", "cost")
    }
    return Attempt(
        message_id=message.id, number=message.attempts, started_at=message.sent_at, **same
    )
