"""How many invitations a company may send in a day."""

from uuid import UUID
from zoneinfo import ZoneInfo

from portal.companies.access import get_company
from portal.core import clock
from portal.core.errors import RateLimited
from portal.core.i18n import N_, gettext
from portal.core.quotas import DailyQuota
from portal.settings import current_settings


class TooManyInvitations(RateLimited):
    message = N_("Invitations left for today: %(left)d. The limit renews in %(wait)s")

    def __init__(self, quota: DailyQuota) -> None:
        super().__init__(quota.resets_at - clock.now())
        self.left = quota.left()

    @property
    def title(self) -> str:
        return gettext(self.message, left=self.left, wait=self.wait_in_words)


def invitation_quota(company_id: UUID, zone: ZoneInfo | None = None) -> DailyQuota:
    """For the company's own day. A caller that knows its zone saves a query."""
    limit = current_settings().invites_per_day
    return DailyQuota(f"invitations:{company_id}", limit, zone or get_company(company_id).zone)


def require_room(company_id: UUID, amount: int) -> None:
    """Looks without taking."""
    quota = invitation_quota(company_id)
    if quota.left() < amount:
        raise TooManyInvitations(quota)


def spend(company_id: UUID, amount: int, zone: ZoneInfo | None = None) -> None:
    quota = invitation_quota(company_id, zone)
    if amount and not quota.take(amount):
        raise TooManyInvitations(quota)
