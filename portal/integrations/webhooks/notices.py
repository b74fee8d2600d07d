"""Tells a webhook's owner by SMS that the portal has turned it off."""

from sqlalchemy import select

from portal.accounts.users import get_user
from portal.companies.locks import get_company
from portal.core.db.session import db
from portal.core.i18n import gettext
from portal.integrations.notices import tell_once_a_day
from portal.integrations.webhooks.models import Endpoint, WhyOff


def tell_of_next_stopped_webhook() -> bool:
    """Deals with one stopped webhook whose owner is untold, and says whether there was one."""
    untold = select(Endpoint).where(~Endpoint.owner_is_told).limit(1)
    endpoint = db.session.scalar(untold.with_for_update(key_share=True, skip_locked=True))
    if endpoint is None:
        return False
    endpoint.owner_is_told = True
    if endpoint.why_off in (WhyOff.GONE, WhyOff.FAILING):
        company, user = get_company(endpoint.company_id), get_user(endpoint.owner_id)
        tell_once_a_day(
            "webhook", company, user, lambda: gettext("a failing webhook was turned off")
        )
    return True
