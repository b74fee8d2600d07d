"""The events about a member: their membership, their access, and the whole of them."""

from collections.abc import Iterator, Sequence
from itertools import chain, starmap
from typing import Any
from uuid import UUID

from sqlalchemy import update

from portal.accounts.users import User, next_access_versions, record_user
from portal.companies.access import Access
from portal.companies.access_checks import companies_of
from portal.companies.events import Cause, MemberChanged, MembershipChanged, UserAccessChanged
from portal.companies.members.published import (
    PUBLISHED_COLUMNS,
    PublishedPart,
    facts_of,
    holdings_of,
)
from portal.companies.members.queries import KNOWN_NAME, KNOWN_PHONE
from portal.companies.models import Membership
from portal.core.db.session import db, is_one_of, update_loaded
from portal.core.events.log import Change, record, record_many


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


def member_changes(
    people: Sequence[Access], actor_id: UUID | None, cause: Cause
) -> Iterator[Change]:
    """Raises these members' versions at once, and builds their events as they are asked for.

    All are of one company. Each user is locked, which keeps a member's events in order.
    """
    if not people:
        return iter(())
    held = {access.user_id: access.kept for access in people}
    raised = (
        update(Membership)
        .where(Membership.company_id == people[0].company.id, is_one_of(Membership.user_id, held))
        .where(User.id == Membership.user_id)
        .values(member_version=Membership.member_version + 1)
        .returning(Membership.id, KNOWN_NAME, KNOWN_PHONE, *PUBLISHED_COLUMNS)
    )
    rows = db.session.execute(raised, execution_options={"synchronize_session": False}).all()
    update_loaded(Membership, "member_version", ((row.id, row.member_version) for row in rows))

    def change(id_: UUID, name: str | None, phone: str, *columns: Any) -> Change:
        member = PublishedPart(*columns)
        return Change(id_, whole_member(member, name, phone, held[member.user_id]), actor_id, cause)

    return starmap(change, rows)


def whole_member(
    membership: Membership | PublishedPart, own_name: str | None, phone: str, kept: Access
) -> MemberChanged:
    facts = facts_of(membership, own_name, phone, holdings_of(kept))
    return MemberChanged(company_id=kept.company.id, **facts)


def record_access(access: Access, actor_id: UUID | None, cause: Cause) -> None:
    record_access_of_each([access], actor_id, cause)


def record_access_of_each(people: Sequence[Access], actor_id: UUID | None, cause: Cause) -> None:
    """Publishes what they hold in the company now."""
    versions = next_access_versions([access.user_id for access in people])
    changes = (access_change(each, versions[each.user_id], actor_id, cause) for each in people)
    record_many(chain(changes, member_changes(people, actor_id, cause)))


def access_change(access: Access, version: int, actor_id: UUID | None, cause: Cause) -> Change:
    payload = UserAccessChanged(
        user_id=access.user_id,
        company_id=access.company.id,
        role_ids=[] if access.is_paused else [role.id for role in access.roles],
        permissions=[] if access.is_paused else sorted(access.permissions),
        version=version,
    )
    return Change(access.user_id, payload, actor_id, cause)


def membership_change(
    membership: Membership, actor_id: UUID | None, cause: Cause, accepted_id: UUID | None = None
) -> Change:
    """Raises the version and builds the event, which names the invitation just accepted if any."""
    membership.version += 1
    invitation_id = accepted_id or membership.invitation_id
    payload = MembershipChanged.taken_from(membership, invitation_id=invitation_id)
    return Change(membership.id, payload, actor_id, cause)
