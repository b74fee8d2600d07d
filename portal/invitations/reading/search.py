"""Finding invitations by name or phone, however long the company's past.

Entering one in the index of fragments costs more than inviting or expiring it. So the worker
enters those that have ended, and search reads the rest one by one.
"""

from uuid import UUID

from sqlalchemy import ColumnElement, func, select, update

from portal.accounts.users import NameRequest, User, lock_user
from portal.companies.access import Access
from portal.companies.members.events import rename_member
from portal.companies.models import Membership, MembershipStatus
from portal.core.db.search import is_this_id, matches, may_match
from portal.core.db.session import db
from portal.invitations.models import (
    AWAITS_INDEX,
    FRAGMENTS,
    IS_NOT_ERASED,
    IS_PENDING,
    Invitation,
    Status,
    answered_by,
)


def found_by(access: Access, search: str) -> ColumnElement[bool]:
    candidates = may_match(search, access.company.id, FRAGMENTS)
    if candidates is None:
        return _matching(search)
    likely = IS_PENDING | AWAITS_INDEX | (Invitation.is_indexed & candidates)
    # Indexes answer the first condition whole. Mixed in, it would run `fragments()` for each row.
    return (likely | is_this_id(search, Invitation.external_id)) & _matching(search)


def _matching(search: str) -> ColumnElement[bool]:
    name_keys = [Invitation.search_key, Invitation.account_search_key]
    by_name_or_phone = matches(search, Invitation.phone_number, name_keys)
    return by_name_or_phone | is_this_id(search, Invitation.external_id)


def rename_user(user_id: UUID, request: NameRequest) -> None:
    user = lock_user(user_id)
    rename_member(user, request.name)
    note_account_name(user)


def account_search_key(user: User, membership: Membership) -> str:
    """What `note_account_name` would store, for an invitation that is yet to be written."""
    return " ".join(key for key in (user.search_key, membership.invited_as_key) if key is not None)


def note_account_name(user: User) -> None:
    """Copies a locked user's name to what they accepted, except at companies they have left."""
    employers = select(Membership.company_id).where(
        Membership.user_id == user.id, Membership.status == MembershipStatus.ACTIVE
    )
    accepted = answered_by(user.id) & (Invitation.status == Status.ACCEPTED) & IS_NOT_ERASED
    in_the_team = select(Membership.invited_as_key).where(
        Membership.user_id == user.id, Membership.company_id == Invitation.company_id
    )
    names = func.concat_ws(" ", user.search_key, in_the_team.scalar_subquery())
    db.session.execute(
        update(Invitation)
        .where(accepted, Invitation.company_id.in_(employers))
        .values(account_search_key=names),
        execution_options={"synchronize_session": False},
    )
