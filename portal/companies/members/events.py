"""The event that carries a whole member."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import update

from portal.accounts.users import User, record_user
from portal.companies.access import Access, companies_of
from portal.companies.events import Cause, MemberChanged
from portal.companies.members.queries import MEMBER_COLUMNS, Member
from portal.companies.models import Membership
from portal.core.db.session import db, is_one_of
from portal.core.events.log import Change, record


def rename_member(user: User, name: str | None) -> None:
    """Renames an account and tells its companies. The user is locked."""
    if name != user.name:
        user.rename(name)
        record_user(user)
        announce_account(user.id, user.id)


def announce_account(user_id: UUID, actor_id: UUID | None) -> None:
    """Records a new name or phone in each of the person's companies. The user is locked."""
    for held in companies_of(user_id):
        record(*member_changes([held], actor_id, Cause.ACCOUNT_CHANGED))


def member_changes(people: Sequence[Access], actor_id: UUID | None, cause: Cause) -> list[Change]:
    """Raises these members' versions and builds their events.

    All are of one company. Each user is locked, which keeps a member's events in order.
    """
    if not people:
        return []
    held = {access.user_id: access.kept for access in people}
    raised = (
        update(Membership)
        .where(Membership.company_id == people[0].company.id, is_one_of(Membership.user_id, held))
        .where(User.id == Membership.user_id)
        .values(member_version=Membership.member_version + 1)
        .returning(*MEMBER_COLUMNS)
    )
    fresh = {"synchronize_session": False, "populate_existing": True}
    rows = db.session.execute(raised, execution_options=fresh)
    members = (Member(*row, held[row[0].user_id]) for row in rows)
    return [
        Change(
            m.membership.id,
            MemberChanged(company_id=m.access.company.id, **m.facts),
            actor_id,
            cause,
        )
        for m in members
    ]
