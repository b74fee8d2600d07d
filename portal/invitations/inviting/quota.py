"""How many invitations a company may send in a day."""

from uuid import UUID
from zoneinfo import ZoneInfo

from portal.companies.locks import get_company
from portal.companies.models import DEFAULT_TIME_ZONE, CompanyInfo
from portal.core import clock
from portal.core.db.quotas import DailyQuota
from portal.core.errors import RateLimited
from portal.core.i18n import N_, gettext


class TooManyInvitations(RateLimited):
    message = N_("Invitations left for today: %(left)d. The limit renews in %(wait)s")

    def __init__(self, quota: DailyQuota) -> None:
        super().__init__(quota.resets_at - clock.now())
        self.left = quota.left()

    @property
    def title(self) -> str:
        return gettext(self.message, left=self.left, wait=self.wait_in_words)


def quota_of(company: CompanyInfo) -> DailyQuota:
    """The day's quota, in the company's zone only if verified: another zone is another day."""
    zone = company.zone if company.is_verified else ZoneInfo(DEFAULT_TIME_ZONE)
    return DailyQuota(f"invitations:{company.id}", company.invites_per_day, zone)


def invitation_quota(company_id: UUID) -> DailyQuota:
    return quota_of(get_company(company_id))


def require_room(company_id: UUID, amount: int) -> None:
    """Refuses if the day's quota has no room, and takes none of it."""
    quota = invitation_quota(company_id)
    if quota.left() < amount:
        raise TooManyInvitations(quota)


def spend_from(quota: DailyQuota, amount: int) -> None:
    if amount and not quota.take(amount):
        raise TooManyInvitations(quota)
