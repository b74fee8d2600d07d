"""Who did what in a company, read from the event log."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import ColumnElement, select

from portal.companies.access import Access, Actor, authorize
from portal.companies.api_keys import ApiKey, keys_by_id
from portal.companies.events import (
    Cause,
    CompanyChanged,
    IntegrationChanged,
    MemberChanged,
    MemberHelped,
    MembershipChanged,
    RoleChanged,
    UserAccessChanged,
)
from portal.companies.members import names_in_company
from portal.companies.models import Company, Permission, Role
from portal.companies.roles import MANAGER_ROLE
from portal.core.database import db
from portal.core.events import Event
from portal.core.paging import Page, PageRequest, fetch_page
from portal.invitations.events import InvitationChanged, InviteeRenamed
from portal.invitations.queries import InvitationView, views_for

_ENDINGS = (Cause.LEFT, Cause.REMOVED, Cause.ERASED)
_ALWAYS_TOLD = (
    InvitationChanged,
    InviteeRenamed,
    RoleChanged,
    CompanyChanged,
    IntegrationChanged,
    MemberHelped,
)
# An accept or a removal records three events. One of them tells the story.
_TELLS_THE_STORY = (
    Event.type.in_([payload.event_type for payload in _ALWAYS_TOLD])
    | ((Event.type == MembershipChanged.event_type) & Event.cause.in_(_ENDINGS))
    | ((Event.type == UserAccessChanged.event_type) & (Event.cause == Cause.ROLES_SET))
    | ((Event.type == MemberChanged.event_type) & (Event.cause == Cause.MEMBER_EDITED))
)


@dataclass(frozen=True)
class Entry:
    """An event with the people and things it names. People are a name and a phone."""

    event: Event
    actor: tuple[str | None, str] | None  # known only for members, present or former
    member: tuple[str | None, str] | None
    invitation: InvitationView | None
    roles: list[Role]  # a member's, or the one that changed: as the event left them
    role_before: Role | None = None
    key: ApiKey | None = None  # with which it was done


def company_activity(actor: Actor, fields: object) -> Page[Entry]:
    access = authorize(actor, Permission.MANAGE_USERS)
    page = fetch_page(
        select(Event).where(
            Event.company_id == actor.company_id, _TELLS_THE_STORY | _adds_an_owner(access.company)
        ),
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


def _adds_an_owner(company: Company) -> ColumnElement[bool]:
    """Only the operator opens a membership with no actor. Founding the company is not news."""
    by_operator = (Event.type == MembershipChanged.event_type) & Event.actor_id.is_(None)
    is_founder = Event.payload["userId"].as_string() == str(company.founder_id)
    is_founding: ColumnElement[bool] = is_founder & (Event.payload["version"].as_integer() == 1)
    return by_operator & (Event.cause == Cause.JOINED) & ~is_founding


def _entries(access: Access, events: Sequence[Event]) -> list[Entry]:
    member_ids = [UUID(e.payload["userId"]) if "userId" in e.payload else None for e in events]
    role_ids = [_roles_named_by(event) for event in events]

    everyone = {*member_ids, *(event.actor_id for event in events)}
    people = names_in_company(access, [user_id for user_id in everyone if user_id])
    invitations = views_for(access, {event.subject_id for event in events})
    keys = keys_by_id({event.api_key_id for event in events if event.api_key_id})
    past = _RolesPast({id_ for ids in role_ids for id_ in ids})
    return [
        Entry(
            event,
            people.get(event.actor_id) if event.actor_id else None,
            people.get(member_id) if member_id else None,
            invitations.get(event.subject_id),
            [past.as_of(event.id, role_id) for role_id in named],
            past.as_of(event.id - 1, event.subject_id) if _edits_a_role(event) else None,
            keys.get(event.api_key_id) if event.api_key_id else None,
        )
        for event, member_id, named in zip(events, member_ids, role_ids, strict=True)
    ]


def _roles_named_by(event: Event) -> list[UUID]:
    if event.type == RoleChanged.event_type:
        return [event.subject_id]
    return [UUID(id_) for id_ in event.payload.get("roleIds", [])]


def _edits_a_role(event: Event) -> bool:
    return event.type == RoleChanged.event_type and event.cause == Cause.ROLE_EDITED


class _RolesPast:
    """A role's own events tell what it was at any point of the log."""

    def __init__(self, role_ids: Collection[UUID]) -> None:
        roles = db.session.scalars(select(Role).where(Role.id.in_(role_ids)))
        self._today = {role.id: role for role in roles}
        self._events = defaultdict[UUID, list[Event]](list)
        theirs = select(Event).where(Event.subject_id.in_(role_ids))
        for event in db.session.scalars(theirs.order_by(Event.id)):
            self._events[event.subject_id].append(event)

    def as_of(self, event_id: int, role_id: UUID) -> Role:
        """A copy outside the session."""
        role, events = self._today[role_id], self._events[role_id]
        if not events:
            return role
        states = [event.payload for event in events if event.id <= event_id]
        # Only the role that a company starts with has no event for its creation.
        state = states[-1] if states else MANAGER_ROLE
        return Role(
            id=role.id,
            kind=role.kind,
            name=state["name"],
            permissions=state["permissions"],
            twin_number=role.twin_number if state["name"] == role.name else None,
        )
