"""An SMS to someone who must look at an integration."""

from collections.abc import Callable
from datetime import timedelta

from portal.accounts.users import User
from portal.companies.models import CompanyInfo
from portal.core import clock
from portal.core.db.rate_limits import Counter, Limit
from portal.core.errors import RateLimited
from portal.sms.limits import next_morning
from portal.sms.models import MessageKind
from portal.sms.queueing import queue_news

_ONE_A_DAY = (Limit(1, timedelta(days=1)),)  # or a receiver that keeps failing could spend SMS


def tell_once_a_day(topic: str, company: CompanyInfo, user: User, news: Callable[[], str]) -> None:
    if not company.is_active or company.sms_are_paused:
        return
    notices = Counter(f"{topic} notices:{company.id}:{user.id}", _ONE_A_DAY)
    try:
        notices.check()
    except RateLimited:
        return
    notices.hit()
    due_at = next_morning(company) or clock.now()
    stale_at = due_at + timedelta(days=1)
    queue_news(MessageKind.NOTICE, company, user, news, due_at=due_at, stale_at=stale_at)
