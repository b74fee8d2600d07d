"""The installation's state as the database has it, for metrics and for `portal status`."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select

from portal.core import clock
from portal.core.database import db
from portal.notifications.holds import current_hold
from portal.notifications.limits import daily_quota
from portal.notifications.messages import IS_QUEUED, Kind, Message


@dataclass(frozen=True)
class SmsQueue:
    due: int
    later: int  # waiting for the morning, a retry or a phone's daily limit
    oldest_due_seconds: float
    held_because: str | None
    sent_today: int
    daily_limit: int


def sms_queue() -> SmsQueue:
    now, quota, hold = clock.now(), daily_quota(Kind.CODE), current_hold()
    is_due = Message.due_at <= now
    due, later, oldest = db.session.execute(
        select(
            func.count().filter(is_due),
            func.count().filter(~is_due),
            func.min(Message.due_at).filter(is_due),
        ).where(IS_QUEUED)
    ).one()
    waited = (now - oldest).total_seconds() if oldest else 0
    return SmsQueue(due, later, waited, hold.cause if hold else None, quota.used(), quota.limit)


def gauges() -> Iterator[GaugeMetricFamily]:
    queue = sms_queue()
    for name, meaning, value in [
        ("queue_due", "SMS that should go now", queue.due),
        ("queue_later", "SMS that wait for their time", queue.later),
        (
            "queue_oldest_seconds",
            "How long the oldest due SMS has waited",
            queue.oldest_due_seconds,
        ),
        ("queue_held", "1 while the provider refuses the account", queue.held_because is not None),
        ("today", "SMS sent in this UTC day", queue.sent_today),
        ("daily_limit", "PORTAL_SMS_PER_DAY", queue.daily_limit),
    ]:
        yield GaugeMetricFamily(f"notifications_sms_{name}", meaning, float(value))
