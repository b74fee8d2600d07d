"""The event that carries a whole member."""

from collections.abc import Collection, Sequence
from uuid import UUID

from sqlalchemy import select, update

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.events import Cause, MemberChanged
from portal.companies.members import KNOWN_PHONE, NAME_IN_TEAM, Member
from portal.companies.models import Membership
from portal.companies.queries import companies_of
from portal.core.database import db, is_one_of
from portal.core.events import Change, Event, record


def rename_member(user: User, name: str) -> None:
    """Any renaming of an account. The user is locked."""
    if name != user.name:
        user.rename(name)
        announce_account(user.id, user.id)


def announce_account(user_id: UUID, actor_id: UUID | None) -> None:
    """To the companies that they are in, after a new name or phone. The user is locked."""
    for held in companies_of(user_id):
        record(*member_changes([held], actor_id, Cause.ACCOUNT_CHANGED))


def member_changes(people: Sequence[Access], actor_id: UUID | None, cause: Cause) -> list[Change]:
    """Of one company. Each user is locked, which keeps a member's events in order."""
    if not people:
        return []
    held = {access.user_id: access for access in people}
    raised = (
        update(Membership)
        .where(Membership.company_id == people[0].company.id, is_one_of(Membership.user_id, held))
        .where(User.id == Membership.user_id)
        .values(member_version=Membership.member_version + 1)
        .returning(Membership, NAME_IN_TEAM, KNOWN_PHONE)
    )
    fresh = {"synchronize_session": False, "populate_existing": True}
    rows = db.session.execute(raised, execution_options=fresh)
    members = (Member(m, name, phone, held[m.user_id]) for m, name, phone in rows)
    return [
        Change(
            m.membership.id,
            MemberChanged(company_id=m.access.company.id, **m.facts),
            actor_id,
            cause,
        )
        for m in members
    ]


def erase_from_member_events(membership_ids: Sequence[UUID], placeholder: str) -> None:
    nothing: dict[str, object] = {
        "name": None,
        "phoneNumber": placeholder,
        "externalId": None,
        "metadata": {},
    }
    theirs = is_one_of(Event.subject_id, membership_ids) & (Event.type == MemberChanged.event_type)
    for event in db.session.scalars(select(Event).where(theirs)):
        event.payload = event.payload | nothing


def erase_former_phones(phones: Collection[str], placeholder: str) -> None:
    """From the events of a member who has moved to another number, and stays."""
    named = Event.payload["phoneNumber"].as_string().in_(phones)
    for event in db.session.scalars(
        select(Event).where(Event.type == MemberChanged.event_type, named)
    ):
        event.payload = event.payload | {"phoneNumber": placeholder}
