"""Who did what in a company, read from the event log."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select

from portal.companies.access import Access, Actor, authorize
from portal.companies.events import (
    Cause,
    CompanyChanged,
    IntegrationChanged,
    MembershipChanged,
    RoleChanged,
    UserAccessChanged,
)
from portal.companies.members import names_in_company
from portal.companies.models import Permission, Role
from portal.core.database import db
from portal.core.events import Event
from portal.core.paging import Page, PageRequest, fetch_page
from portal.invitations.events import InvitationChanged
from portal.invitations.queries import InvitationView, find_invitations

_ENDINGS = (Cause.LEFT, Cause.REMOVED, Cause.ERASED)
_ALWAYS_TOLD = (InvitationChanged, RoleChanged, CompanyChanged, IntegrationChanged)
# An accept or a removal records three events. One of them tells the story.
_TELLS_THE_STORY = (
    Event.type.in_([payload.event_type for payload in _ALWAYS_TOLD])
    | ((Event.type == MembershipChanged.event_type) & Event.cause.in_(_ENDINGS))
    | ((Event.type == UserAccessChanged.event_type) & (Event.cause == Cause.ROLES_SET))
)


@dataclass(frozen=True)
class Entry:
    """An event with the people and things it names. People are a name and a phone."""

    event: Event
    actor: tuple[str | None, str] | None  # known only for members, present or former
    member: tuple[str | None, str] | None
    invitation: InvitationView | None
    roles: list[Role]


def company_activity(actor: Actor, fields: object) -> Page[Entry]:
    access = authorize(actor, Permission.MANAGE_USERS)
    page = fetch_page(
        select(Event).where(Event.company_id == actor.company_id, _TELLS_THE_STORY),
        PageRequest.read(fields),
        by=(Event.created_at, Event.event_id),
        item=lambda event: event,
    )
    return Page(_entries(access, page.items), page.next_cursor)


def invitation_history(access: Access, invitation_id: UUID) -> list[Entry]:
    query = select(Event).where(
        Event.subject_id == invitation_id, Event.company_id == access.company.id
    )
    return _entries(access, db.session.scalars(query.order_by(Event.id)).all())


def _entries(access: Access, events: Sequence[Event]) -> list[Entry]:
    member_ids = [UUID(e.payload["userId"]) if "userId" in e.payload else None for e in events]
    role_ids = [[UUID(id_) for id_ in event.payload.get("roleIds", [])] for event in events]

    everyone = {*member_ids, *(event.actor_id for event in events)}
    people = names_in_company(access, [user_id for user_id in everyone if user_id])
    invitations = find_invitations(access.company.id, {event.subject_id for event in events})
    named_roles = select(Role).where(Role.id.in_({id_ for ids in role_ids for id_ in ids}))
    roles = {role.id: role for role in db.session.scalars(named_roles)}
    return [
        Entry(
            event,
            people.get(event.actor_id) if event.actor_id else None,
            people.get(member_id) if member_id else None,
            invitations.get(event.subject_id),
            [roles[role_id] for role_id in held],
        )
        for event, member_id, held in zip(events, member_ids, role_ids, strict=True)
    ]
