"""Finding invitations by name or phone, however long the company's past.

Entering one in the index of fragments costs more than inviting or expiring it. So the worker
enters those that have ended, and search reads the rest one by one.
"""

from datetime import timedelta

from sqlalchemy import ColumnElement, select, update

from portal.companies.access import Access
from portal.core import clock
from portal.core.database import db
from portal.core.search import matches, may_match
from portal.invitations.model import AWAITS_INDEX, FRAGMENTS, IS_PENDING, Invitation

BATCH_SIZE = 200
_LEFT_ALONE = timedelta(hours=1)


def matching(search: str) -> ColumnElement[bool]:
    """For rows that something else has narrowed down."""
    name_keys = [Invitation.search_key, Invitation.account_search_key]
    return matches(search, Invitation.phone_number, name_keys)


def found_by(access: Access, search: str) -> ColumnElement[bool]:
    candidates = may_match(search, access.company.id, FRAGMENTS)
    if candidates is None:
        return matching(search)
    return (IS_PENDING | AWAITS_INDEX | (Invitation.is_indexed & candidates)) & matching(search)


def index_next_batch() -> bool:
    due = select(Invitation.id).where(
        AWAITS_INDEX, Invitation.updated_at < clock.now() - _LEFT_ALONE
    )
    batch = due.limit(BATCH_SIZE).with_for_update(key_share=True, skip_locked=True)
    entered = update(Invitation).where(Invitation.id.in_(batch)).values(is_indexed=True)
    return bool(db.session.scalars(entered.returning(Invitation.id)).all())
