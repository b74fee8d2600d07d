"""When an SMS may go, and how many."""

import math
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from uuid import UUID

from sqlalchemy import select

from portal.companies.locks import get_company
from portal.companies.models import CompanyInfo
from portal.core import clock
from portal.core.db.quotas import DailyQuota
from portal.core.db.session import advisory_lock, db, is_one_of
from portal.invitations.models import Invitation
from portal.settings import current_settings
from portal.sms.models import Message, MessageKind
from portal.sms.queries import count_sent_since

MORNING, EVENING = time(9), time(21)
PER_PHONE_A_DAY = 3
RESERVE_FOR_CODES = 0.1
ALLOWANCE_OF_A_COMPANY = 0.5
SMS_PER_UNVERIFIED_INVITE = 2


def daily_quota(kind: MessageKind) -> DailyQuota:
    """The installation's daily count. Only sign-in codes may use the last of it."""
    limit = current_settings().sms_per_day
    reserve = 0 if kind is MessageKind.CODE else math.ceil(limit * RESERVE_FOR_CODES)
    return DailyQuota("sms", limit - reserve)


def room_for_repeats(company_id: UUID) -> int:
    """How many more resends and reminders the company's allowance for today lets go."""
    allowance = math.ceil(current_settings().sms_per_day * ALLOWANCE_OF_A_COMPANY)
    if not (company := get_company(company_id)).is_verified:  # or resends would get round its quota
        allowance = min(allowance, SMS_PER_UNVERIFIED_INVITE * company.invites_per_day)
    return allowance - count_sent_since(company_id, daily_quota(MessageKind.RESEND).started_at)


def next_morning(company: CompanyInfo) -> datetime | None:
    """When the company's night ends, or None while it is daytime there."""
    local = clock.now().astimezone(company.zone)
    if MORNING <= local.time() < EVENING:
        return None
    day = local.date() + timedelta(days=local.time() >= EVENING)
    return datetime.combine(day, MORNING, local.tzinfo)


def resting_until(invitations: Sequence[Invitation]) -> dict[UUID, datetime]:
    """When each phone that has had its three from the company may get another SMS.

    Others who ask about these phones wait here until commit.
    """
    advisory_lock(*(f"sms:{each.company_id}:{each.phone_number}" for each in invitations))
    day = timedelta(days=1)
    oldest_that_counts = (
        select(Message.sent_at)
        .where(
            Message.phone_number == Invitation.phone_number,
            Message.company_id == Invitation.company_id,
            Message.sent_at > clock.now() - day,
            Message.sent_at <= clock.horizon(),
        )
        .order_by(Message.sent_at.desc())
        .offset(PER_PHONE_A_DAY - 1)
        .limit(1)
    )
    these = is_one_of(Invitation.id, [invitation.id for invitation in invitations])
    rows = db.session.execute(
        select(Invitation.id, oldest_that_counts.scalar_subquery()).where(these)
    )
    return {id_: sent_at + day for id_, sent_at in rows if sent_at}
