"""When an SMS may go, and how many."""

import math
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from uuid import UUID

from sqlalchemy import select

from portal.companies.access import get_company
from portal.companies.models import Company
from portal.core import clock
from portal.core.database import db, is_one_of, take_turns
from portal.core.quotas import DailyQuota
from portal.invitations.model import Invitation
from portal.notifications.messages import Kind, Message
from portal.notifications.queries import count_sent_since
from portal.settings import current_settings

MORNING, EVENING = time(9), time(21)
PER_PHONE_A_DAY = 3
RESERVE_FOR_CODES = 0.1
SHARE_OF_A_COMPANY = 0.5
SMS_PER_UNVERIFIED_INVITE = 2


def daily_quota(kind: Kind) -> DailyQuota:
    """One count for the installation. Invitations stop early, so that people can still sign in."""
    limit = current_settings().sms_per_day
    reserve = 0 if kind is Kind.CODE else math.ceil(limit * RESERVE_FOR_CODES)
    return DailyQuota("sms", limit - reserve)


def room_for_repeats(company_id: UUID) -> int:
    """Resends and reminders stop once a company has had its share of the installation's day."""
    share = math.ceil(current_settings().sms_per_day * SHARE_OF_A_COMPANY)
    if not (company := get_company(company_id)).is_verified:  # or resends would get round its quota
        share = min(share, SMS_PER_UNVERIFIED_INVITE * company.invites_per_day)
    return share - count_sent_since(company_id, daily_quota(Kind.RESEND).started_at)


def next_morning(company: Company) -> datetime | None:
    """None while it is daytime for the company."""
    local = clock.now().astimezone(company.zone)
    if MORNING <= local.time() < EVENING:
        return None
    day = local.date() + timedelta(days=local.time() >= EVENING)
    return datetime.combine(day, MORNING, local.tzinfo)


def resting_until(invitations: Sequence[Invitation]) -> dict[UUID, datetime]:
    """For those whose phone has had its three from the company. Others wait here until commit."""
    take_turns(*(f"sms:{each.company_id}:{each.phone_number}" for each in invitations))
    day = timedelta(days=1)
    oldest_that_counts = (
        select(Message.sent_at)
        .where(
            Message.phone_number == Invitation.phone_number,
            Message.company_id == Invitation.company_id,
            Message.sent_at > clock.now() - day,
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
