"""What an operator reads: what waits for them, what the installation lacks, and the log."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Row, func, select
from sqlalchemy.orm import aliased

from portal.accounts.operator_log import LogEntry
from portal.accounts.operators import Operator, authorize_operator
from portal.accounts.users import User
from portal.companies.models import Company, CompanyInfo
from portal.console.lost_phones import waiting_requests
from portal.console.status import Backup, Reader, SmsQueue, current_status
from portal.core import clock
from portal.core.db.backups import last_backup_at
from portal.core.db.disk import Disk
from portal.core.db.paging import Page, PageRequest, fetch_page
from portal.core.db.session import db
from portal.integrations.kafka_topics import RefusedTopic
from portal.paperwork.queries import current_versions
from portal.recovery.lost_phone import RecoveryRequest
from portal.settings import current_settings
from portal.signin.signup import codes_are_used_up
from portal.sms.complaints import IS_OPEN, Complaint

LISTED = 50  # of each kind, the longest waiting first
LAGGING_SECONDS = 60
RECENT_BACKUP = timedelta(days=7)


@dataclass(frozen=True)
class Attention:
    to_verify: Sequence[CompanyInfo]
    new_names: Sequence[CompanyInfo]
    complained_of: Sequence[Row[CompanyInfo, int]]
    lost_phones: list[tuple[RecoveryRequest, User]]
    sms_queue: SmsQueue
    lagging: list[Reader]
    sign_up_is_used_up: bool
    disk_is_full: bool
    is_read_only: bool
    disk: Disk | None
    backup: Backup
    refused_topics: list[RefusedTopic]

    @property
    def sms_are_late(self) -> bool:
        return self.sms_queue.oldest_due_seconds > LAGGING_SECONDS


class Readiness(NamedTuple):
    sms_provider: bool
    https: bool
    proxies: bool
    support_contact: bool
    policy: bool
    backup: bool


class NamedLogEntry(NamedTuple):
    entry: LogEntry
    operator: User | None
    company: CompanyInfo | None
    user: User | None


def needs_attention(by: Operator) -> Attention:
    authorize_operator(by)
    status, companies = current_status(), select(Company).limit(LISTED)
    asked = Company.verification_asked_at
    renamed = companies.where(Company.pending_name.is_not(None)).order_by(Company.created_at)
    complained_of = (
        companies.add_columns(func.count())
        .join(Complaint)
        .where(IS_OPEN)
        .group_by(Company.id)
        .order_by(Company.sms_are_paused.desc(), func.min(Complaint.created_at))
    )
    return Attention(
        db.session.scalars(companies.where(asked.is_not(None)).order_by(asked)).all(),
        db.session.scalars(renamed).all(),
        db.session.execute(complained_of).all(),
        waiting_requests(),
        status.sms_queue,
        [reader for reader in status.readers if reader.lag_seconds > LAGGING_SECONDS],
        current_settings().signup and codes_are_used_up(),
        status.database.disk_is_full,
        status.database.is_read_only,
        status.disk,
        status.backup,
        status.refused_topics,
    )


def readiness() -> tuple[Readiness, datetime | None]:
    """With the time of the last backup."""
    settings, backup_at = current_settings(), last_backup_at()
    ready = Readiness(
        sms_provider=settings.sms_provider != "file",
        https=settings.is_https,
        proxies=settings.trusted_proxies > 0,
        support_contact=bool(settings.support_contact),
        policy=bool(settings.privacy_url or current_versions(None)),
        backup=backup_at is not None and clock.now() - backup_at < RECENT_BACKUP,
    )
    return ready, backup_at


def read_log(by: Operator, fields: object, company_id: UUID | None = None) -> Page[NamedLogEntry]:
    authorize_operator(by)
    operator = aliased(User)
    query = (
        select(LogEntry, operator, Company, User)
        .outerjoin(operator, operator.id == LogEntry.operator_id)
        .outerjoin(Company, Company.id == LogEntry.company_id)
        .outerjoin(User, User.id == LogEntry.user_id)
    )
    if company_id:
        query = query.where(LogEntry.company_id == company_id)
    order = (LogEntry.created_at, LogEntry.id)
    return fetch_page(query, PageRequest.read(fields), by=order, item=NamedLogEntry)
