"""The installation's state as the database has it, for `portal status` and for metrics."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import func, select, text

from portal.core import clock, schema
from portal.core.database import db
from portal.core.documents import Document
from portal.core.event_readers import KAFKA, NOTIFICATIONS, WEBHOOKS, backlog_of
from portal.core.job_runs import job_records
from portal.integrations.webhooks.models import IS_WAITING, Delivery, Endpoint
from portal.notifications.holds import Holds
from portal.notifications.limits import daily_quota
from portal.notifications.messages import IS_QUEUED, Kind, Message
from portal.notifications.providers.registry import sms_routes
from portal.settings import current_settings


class Database(Document):
    version: str
    schema_revision: str | None
    bytes: int


class Reader(Document):
    name: str
    position: int
    lag_events: int
    lag_seconds: float


class HoldInForce(Document):
    provider: str
    company_id: UUID | None
    cause: str
    since: datetime


class SmsQueue(Document):
    due: int
    later: int  # waiting for the morning, a retry or a phone's daily limit
    oldest_due_seconds: float
    held_because: str | None  # if no provider can be used
    sent_today: int
    daily_limit: int
    holds: list[HoldInForce] = []  # noqa: RUF012 - pydantic copies it


class Webhooks(Document):
    waiting: int  # deliveries to endpoints that are on
    failing_endpoints: int


class Job(Document):
    name: str
    runs: int
    failures: int
    succeeded_at: datetime | None


class Status(Document):
    database: Database
    readers: list[Reader]
    sms_queue: SmsQueue
    webhooks: Webhooks
    jobs: list[Job]


def current_status() -> Status:
    return Status(
        database=_database(),
        readers=[_reader(name) for name in _readers_in_use()],
        sms_queue=sms_queue(),
        webhooks=_webhooks(),
        jobs=[Job.model_validate(record, from_attributes=True) for record in job_records()],
    )


def sms_queue() -> SmsQueue:
    quota, holds, routes = daily_quota(Kind.CODE), Holds(), sms_routes(current_settings())
    is_due = Message.due_at <= clock.now()
    due, later, oldest = db.session.execute(
        select(
            func.count().filter(is_due),
            func.count().filter(~is_due),
            func.min(Message.due_at).filter(is_due),
        ).where(IS_QUEUED)
    ).one()
    return SmsQueue(
        due=due,
        later=later,
        oldest_due_seconds=_seconds_since(oldest),
        held_because=None if holds.free_among(routes) else holds.on(routes[0])[0].cause,
        holds=[HoldInForce.taken_from(hold, provider=hold.route) for hold in holds.all],
        sent_today=quota.used(),
        daily_limit=quota.limit,
    )


def _database() -> Database:
    facts = "SELECT current_setting('server_version'), pg_database_size(current_database())"
    version, size = db.session.execute(text(facts)).one()
    return Database(version=version, schema_revision=schema.current_revision(), bytes=size)


def _readers_in_use() -> list[str]:
    settings = current_settings()
    in_use = {
        KAFKA: bool(settings.kafka_bootstrap_servers),
        NOTIFICATIONS: settings.notifications != "kafka",
        WEBHOOKS: True,
    }
    return [name for name, is_used in in_use.items() if is_used]


def _reader(name: str) -> Reader:
    position, events, oldest = backlog_of(name)
    return Reader(
        name=name, position=position, lag_events=events, lag_seconds=_seconds_since(oldest)
    )


def _webhooks() -> Webhooks:
    is_on = Endpoint.why_off.is_(None)
    waiting = select(func.count()).select_from(Delivery).join(Endpoint).where(IS_WAITING, is_on)
    failing = select(func.count(Endpoint.failing_since)).where(is_on)
    return Webhooks(
        waiting=db.session.scalars(waiting).one(),
        failing_endpoints=db.session.scalars(failing).one(),
    )


def _seconds_since(time: datetime | None) -> float:
    return round(max((clock.now() - time).total_seconds(), 0), 3) if time else 0
