"""When an SMS may go, and how many."""

import math
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import select

from portal.companies.models import Company
from portal.core import clock
from portal.core.database import db, take_turns
from portal.core.quotas import DailyQuota
from portal.invitations.model import Invitation
from portal.notifications.messages import Kind, Message
from portal.settings import current_settings

MORNING, EVENING = time(9), time(21)
PER_PHONE_A_DAY = 3
RESERVE_FOR_CODES = 0.1


def daily_quota(kind: Kind) -> DailyQuota:
    """One count for the installation. Invitations stop early, so that people can still sign in."""
    limit = current_settings().sms_per_day
    reserve = 0 if kind is Kind.CODE else math.ceil(limit * RESERVE_FOR_CODES)
    return DailyQuota("sms", limit - reserve)


def next_morning(company: Company) -> datetime | None:
    """None while it is daytime for the company."""
    local = clock.now().astimezone(ZoneInfo(company.time_zone))
    if MORNING <= local.time() < EVENING:
        return None
    day = local.date() + timedelta(days=local.time() >= EVENING)
    return datetime.combine(day, MORNING, local.tzinfo)


def phone_rests_until(invitation: Invitation) -> datetime | None:
    """Counts all of the company's invitations to the phone. Others wait here until commit."""
    take_turns(f"sms:{invitation.company_id}:{invitation.phone_number}")
    day = timedelta(days=1)
    oldest_that_counts = db.session.scalar(
        select(Message.sent_at)
        .where(
            Message.phone_number == invitation.phone_number,
            Message.company_id == invitation.company_id,
            Message.sent_at > clock.now() - day,
        )
        .order_by(Message.sent_at.desc())
        .offset(PER_PHONE_A_DAY - 1)
        .limit(1)
    )
    return oldest_that_counts + day if oldest_that_counts else None
