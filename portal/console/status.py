"""The installation's state as the database has it, for `portal status` and for metrics."""

import math
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import exists, func, select, text

from portal import __version__
from portal.core import clock
from portal.core.db import schema
from portal.core.db.backups import last_backup_at
from portal.core.db.disk import Disk, data_disk, database_disk_is_full
from portal.core.db.session import database_is_read_only, db
from portal.core.documents import Document
from portal.core.events.readers import (
    KAFKA,
    NOTIFICATIONS,
    WEBHOOKS,
    backlog_of,
    obstacles_of,
    position_of,
)
from portal.core.telemetry.job_runs import job_records
from portal.integrations.kafka_topics import RefusedTopic
from portal.integrations.webhooks.models import IS_WAITING, Delivery, Endpoint
from portal.invitations.models import Invitation, Status, has_status
from portal.settings import current_settings
from portal.sms.limits import daily_quota
from portal.sms.models import IS_QUEUED, Message, MessageKind
from portal.sms.providers.registry import sms_routes
from portal.sms.sender.holds import Holds

_BACKUP_IS_LATE_AFTER = timedelta(hours=36)
_UNHEARD_WITHIN = timedelta(days=1)


class Database(Document):
    version: str
    schema_revision: str | None
    bytes: int
    disk_is_full: bool = False
    is_read_only: bool = False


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


class JobStatus(Document):
    name: str
    runs: int
    failures: int
    succeeded_at: datetime | None


class Backup(Document):
    taken_at: datetime | None = None
    age_seconds: float | None = None
    is_daily: bool = False

    @property
    def is_late(self) -> bool:
        age = math.inf if self.age_seconds is None else self.age_seconds
        return self.is_daily and age > _BACKUP_IS_LATE_AFTER.total_seconds()


class PortalStatus(Document):
    version: str = __version__
    database: Database
    readers: list[Reader]
    sms_queue: SmsQueue
    webhooks: Webhooks
    jobs: list[JobStatus]
    disk: Disk | None = None
    backup: Backup = Backup()
    refused_topics: list[RefusedTopic] = []  # noqa: RUF012 - pydantic copies it


def current_status() -> PortalStatus:
    return PortalStatus(
        database=_database(),
        readers=_readers(),
        sms_queue=sms_queue(),
        webhooks=_webhooks(),
        jobs=[JobStatus.model_validate(record, from_attributes=True) for record in job_records()],
        disk=data_disk(),
        backup=_backup(),
        refused_topics=_refused_topics(),
    )


def sms_queue() -> SmsQueue:
    quota, holds, routes = daily_quota(MessageKind.CODE), Holds(), sms_routes(current_settings())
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
    return Database(
        version=version,
        schema_revision=schema.current_revision(),
        bytes=size,
        disk_is_full=database_disk_is_full(),
        is_read_only=database_is_read_only(),
    )


def _backup() -> Backup:
    taken_at, is_daily = last_backup_at(), current_settings().backup_dir is not None
    age = _seconds_since(taken_at) if taken_at else None
    return Backup(taken_at=taken_at, age_seconds=age, is_daily=is_daily)


def _readers() -> list[Reader]:
    settings = current_settings()
    return [
        *([_reader(KAFKA)] if settings.kafka_bootstrap_servers else []),
        _sms_consumer() if settings.notifications == "kafka" else _reader(NOTIFICATIONS),
        _reader(WEBHOOKS),
    ]


def _refused_topics() -> list[RefusedTopic]:
    obstacles = obstacles_of(KAFKA) if current_settings().kafka_bootstrap_servers else []
    return [RefusedTopic.model_validate(obstacle) for obstacle in obstacles]


def _sms_consumer() -> Reader:
    """By the invitations that it has not heard of, since a dead one reports no offsets."""
    has_its_sms = exists().where(Message.invitation_id == Invitation.id)
    count, oldest = db.session.execute(
        select(func.count(), func.min(Invitation.created_at)).where(
            Invitation.created_at > clock.now() - _UNHEARD_WITHIN,
            has_status(Status.PENDING) & Invitation.send_sms & ~has_its_sms,
        )
    ).one()
    lag = _seconds_since(oldest)
    return Reader(
        name=NOTIFICATIONS, position=position_of(KAFKA), lag_events=count, lag_seconds=lag
    )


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
