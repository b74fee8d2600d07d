"""Tells a webhook's owner by SMS that the portal has turned it off."""

from datetime import timedelta

from sqlalchemy import select

from portal.accounts.users import get_user
from portal.companies.access import get_company
from portal.core import clock
from portal.core.db.rate_limits import Counter, Limit
from portal.core.db.session import db
from portal.core.errors import RateLimited
from portal.core.i18n import gettext
from portal.integrations.webhooks.models import Endpoint, WhyOff
from portal.sms.limits import next_morning
from portal.sms.models import MessageKind
from portal.sms.queueing import queue_news

_ONE_A_DAY = (Limit(1, timedelta(days=1)),)  # or an endpoint that answers 410 could spend SMS


def tell_of_next_stopped_webhook() -> bool:
    """Deals with one stopped webhook whose owner is untold, and says whether there was one."""
    untold = select(Endpoint).where(~Endpoint.owner_is_told).limit(1)
    endpoint = db.session.scalar(untold.with_for_update(key_share=True, skip_locked=True))
    if endpoint is None:
        return False
    endpoint.owner_is_told = True
    company, user = get_company(endpoint.company_id), get_user(endpoint.owner_id)
    is_still_off = endpoint.why_off in (WhyOff.GONE, WhyOff.FAILING)
    if not is_still_off or not company.is_active or company.sms_are_paused:
        return True
    notices = Counter(f"webhook notices:{company.id}:{user.id}", _ONE_A_DAY)
    try:
        notices.check()
    except RateLimited:
        return True
    notices.hit()
    due_at = next_morning(company) or clock.now()
    queue_news(
        MessageKind.NOTICE,
        company,
        user,
        lambda: gettext("a failing webhook was turned off"),
        due_at=due_at,
        stale_at=due_at + timedelta(days=1),
    )
    return True
