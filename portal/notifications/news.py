"""An SMS from the portal to one of a company's managers."""

from collections.abc import Callable
from datetime import datetime

from flask_babel import force_locale

from portal.accounts.users import User
from portal.companies.models import Company
from portal.core import clock
from portal.core.database import db
from portal.core.i18n import DEFAULT_LANGUAGE
from portal.notifications.messages import Kind, Message
from portal.notifications.texts import news_text
from portal.settings import current_settings


def queue_news(
    kind: Kind,
    company: Company,
    manager: User,
    news: Callable[[], str],
    *,
    due_at: datetime,
    stale_at: datetime,
) -> None:
    """`news` is called in the manager's language."""
    with force_locale(manager.language or DEFAULT_LANGUAGE):
        text = news_text(company.name_in_sms, news(), current_settings().base_url)
    db.session.add(
        Message(
            kind=kind,
            phone_number=manager.phone_number,
            company_id=company.id,
            code_text=text,
            is_bulk=False,
            created_at=clock.now(),
            due_at=due_at,
            stale_at=stale_at,
        )
    )
