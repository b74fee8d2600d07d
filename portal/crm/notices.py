"""Tells a company's owners by SMS that someone who has left is still at work in the CRM."""

from datetime import timedelta

from sqlalchemy import update

from portal.accounts.users import get_user
from portal.companies.events import Cause
from portal.companies.locks import get_company
from portal.companies.members.memberships import holders_of
from portal.companies.models import owner_role_id
from portal.core import clock
from portal.core.db.session import db
from portal.core.i18n import gettext
from portal.crm.connecting import record_about_crm
from portal.crm.models import Connection, Link
from portal.crm.states import DISMISSAL_FAILED, links_with_members
from portal.integrations.notices import tell_once_a_day

PATIENCE = timedelta(minutes=5)  # most failures pass by then


def tell_of_next_failed_dismissal() -> bool:
    """Deals with one connection whose owners are untold, and says whether there was one."""
    is_untold = DISMISSAL_FAILED & ~Link.is_told & (Link.changed_at < clock.now() - PATIENCE)
    untold = links_with_members(Connection).where(is_untold).limit(1)
    locked = untold.with_for_update(of=Connection, key_share=True, skip_locked=True)
    if (connection := db.session.scalar(locked)) is None:
        return False
    theirs = Link.connection_id == connection.id
    failed = links_with_members(Link.user_id).where(theirs, DISMISSAL_FAILED).correlate(None)
    db.session.execute(update(Link).where(theirs, Link.user_id.in_(failed)).values(is_told=True))
    record_about_crm(connection, None, Cause.DISMISSAL_FAILED)
    company = get_company(connection.company_id)
    for owner_id in holders_of(company.id, owner_role_id(), only_unpaused=True):
        tell_once_a_day(
            "dismissal",
            company,
            get_user(owner_id),
            lambda: gettext("a leaver is still in the CRM"),
        )
    return True
