"""Who did what in a company, read from the event log."""

import enum
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, CompoundSelect, exists, or_, select, union_all

from portal.accounts.users import User
from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.api_keys import ApiKey, keys_by_id
from portal.companies.events import (
    Cause,
    CompanyNews,
    IntegrationChanged,
    MemberChanged,
    MemberHelped,
    MembershipChanged,
    OfficeChanged,
    RoleChanged,
    UserAccessChanged,
)
from portal.companies.members.queries import members_matching, names_in_company
from portal.companies.models import (
    CompanyInfo,
    Membership,
    MembershipStatus,
    Permission,
    Role,
    RoleInfo,
)
from portal.companies.queries import members_seen_by
from portal.companies.roles.definitions import MANAGER_ROLE
from portal.core.db.paging import Page, PageRequest, fetch_page
from portal.core.db.search import SearchText
from portal.core.db.session import db
from portal.core.events.log import Event, Payload
from portal.core.periods import Bound, Period
from portal.invitations.events import InvitationChanged, InviteeRenamed
from portal.invitations.models import Invitation
from portal.invitations.reading.filters import invitations_seen_by
from portal.invitations.reading.queries import visible_views
from portal.invitations.reading.search import found_by
from portal.invitations.reading.views import InvitationView
from portal.joining.events import JoinLinkChanged, JoinRequestChanged
from portal.joining.models import (
    JoinLink,
    JoinRequest,
    links_seen_by,
    requests_matching,
    requests_seen_by,
)
from portal.paperwork.events import ReceiptChanged

_COMINGS_AND_GOINGS = (Cause.CONFIRMED, Cause.LEFT, Cause.REMOVED, Cause.ERASED)
_HISTORY = 20


class ActivityKind(enum.StrEnum):
    INVITATIONS = "Invitations"
    TEAM = "Team"
    JOINING = "Joining"
    ROLES = "Roles"
    INTEGRATIONS = "Integrations"
    COMPANY = "Company"


class ActivityFilter(PageRequest):
    kind: ActivityKind | None = None
    actor_id: UUID | None = None
    q: SearchText = ""  # whom it is about
    from_: Bound = None
    to: Bound = None


def _is(*payloads: type[Payload]) -> ColumnElement[bool]:
    return Event.type.in_([payload.event_type for payload in payloads])


def _kinds(company: CompanyInfo) -> dict[ActivityKind, ColumnElement[bool]]:
    """Picks each kind's events. Of the four that an accept or a removal records, one tells it."""
    edits = (Cause.MEMBER_EDITED, Cause.MOVED, Cause.LIMIT_SET, Cause.PAUSED, Cause.RESUMED)
    has_ended = Event.payload["status"].as_string() == MembershipStatus.ENDED
    return {
        ActivityKind.INVITATIONS: _is(InvitationChanged, InviteeRenamed),
        ActivityKind.TEAM: or_(
            _is(MemberHelped),
            _is(MembershipChanged) & Event.cause.in_(_COMINGS_AND_GOINGS),
            _is(MembershipChanged) & (Event.cause == Cause.MERGED) & has_ended,
            _is(UserAccessChanged) & (Event.cause == Cause.ROLES_SET),
            _is(MemberChanged) & Event.cause.in_([*edits, Cause.EMAIL_APPROVED]),
            _is(MemberChanged, ReceiptChanged) & Event.cause.in_([Cause.ANSWERED, Cause.WITHDRAWN]),
            _adds_an_owner(company),
        ),
        ActivityKind.JOINING: _is(JoinLinkChanged, JoinRequestChanged),
        ActivityKind.ROLES: _is(RoleChanged),
        ActivityKind.INTEGRATIONS: _is(IntegrationChanged),
        ActivityKind.COMPANY: _is(CompanyNews, OfficeChanged),
    }


@dataclass(frozen=True)
class ActivityEntry:
    """An event with the people and things it names. People are a name and a phone."""

    event: Event
    actor: tuple[str | None, str] | None  # known only for members, present or former
    member: tuple[str | None, str] | None
    invitation: InvitationView | None
    roles: list[RoleInfo]  # a member's, or the one that changed: as the event left them
    role_before: RoleInfo | None = None
    key: ApiKey | None = None  # with which it was done
    request: JoinRequest | None = None
    requester_name: str | None = None


class History(NamedTuple):
    latest: list[ActivityEntry]
    has_more: bool


def company_activity(actor: Actor, fields: object) -> Page[ActivityEntry]:
    access, wanted = authorize(actor, Permission.READ_USERS), ActivityFilter.read(fields)
    kinds = _kinds(access.company)
    query = select(Event).where(
        Event.company_id == actor.company_id,
        kinds[wanted.kind] if wanted.kind else or_(*kinds.values()),
        Period.between(wanted.from_, wanted.to, access.company.zone).holds(Event.created_at),
    )
    if wanted.actor_id:
        query = query.where(Event.actor_id == wanted.actor_id)
    if wanted.q:
        query = query.where(Event.subject_id.in_(_subjects_named(access, wanted.q)))
    elif access.is_limited:
        query = query.where(_is_about_their_offices(access))
    page = fetch_page(
        query, wanted, by=(Event.created_at, Event.event_id), item=lambda event: event
    )
    return Page(_entries(access, page.items), page.next_cursor)


def _is_about_their_offices(access: Access) -> ColumnElement[bool]:
    about, members = Event.subject_id, members_seen_by(access)
    return or_(
        exists().where(Invitation.id == about, invitations_seen_by(access)),
        exists().where(Membership.id == about, members),
        exists().where(Membership.user_id == about, members),
        exists().where(JoinLink.id == about, links_seen_by(access)),
        exists().where(JoinRequest.id == about, requests_seen_by(access)),
    )


def _subjects_named(access: Access, search: str) -> CompoundSelect[UUID]:
    members = (members_seen_by(access), members_matching(access, search))
    return union_all(
        select(Invitation.id).where(invitations_seen_by(access), found_by(access, search)),
        select(Membership.id).where(*members),
        select(Membership.user_id).where(*members),
        select(JoinRequest.id).where(
            requests_seen_by(access),
            requests_matching(search)
            # They are shown under their name in the team, once they have one.
            | JoinRequest.invitation_id.in_(select(Membership.invitation_id).where(*members)),
        ),
    )


def invitation_history(access: Access, invitation_id: UUID) -> list[ActivityEntry]:
    query = select(Event).where(
        Event.subject_id == invitation_id, Event.company_id == access.company.id
    )
    return _entries(access, db.session.scalars(query.order_by(Event.id)).all())


def member_history(
    access: Access, membership: Membership, invitation_ids: Collection[UUID]
) -> History:
    """Gives the latest entries about a member, these invitations and the requests behind them."""
    asked = select(JoinRequest.id).where(
        requests_seen_by(access), JoinRequest.invitation_id.in_(invitation_ids)
    )
    merged = (
        select(Membership.id, Membership.user_id)
        .join(User)
        .where(
            Membership.company_id == access.company.id,
            User.merged_into_user_id == membership.user_id,
        )
    )
    subjects = [membership.id, membership.user_id, *invitation_ids, *db.session.scalars(asked)]
    subjects += chain(*db.session.execute(merged))
    query = select(Event).where(
        Event.company_id == access.company.id,
        Event.subject_id.in_(subjects),
        or_(*_kinds(access.company).values()),
    )
    latest = db.session.scalars(query.order_by(Event.id.desc()).limit(_HISTORY + 1)).all()
    return History(_entries(access, latest[:_HISTORY]), has_more=len(latest) > _HISTORY)


def _adds_an_owner(company: CompanyInfo) -> ColumnElement[bool]:
    """Picks the operator's additions, which alone have no actor. The founding is not news."""
    by_operator = (Event.type == MembershipChanged.event_type) & Event.actor_id.is_(None)
    is_founder = Event.payload["userId"].as_string() == str(company.founder_id)
    is_founding: ColumnElement[bool] = is_founder & (Event.payload["version"].as_integer() == 1)
    return by_operator & (Event.cause == Cause.JOINED) & ~is_founding


def _entries(access: Access, events: Sequence[Event]) -> list[ActivityEntry]:
    member_ids = [UUID(e.payload["userId"]) if "userId" in e.payload else None for e in events]
    role_ids = [_roles_named_by(event) for event in events]

    everyone = {*member_ids, *(event.actor_id for event in events)}
    people = names_in_company(access, [user_id for user_id in everyone if user_id])
    keys = keys_by_id({event.api_key_id for event in events if event.api_key_id})
    asked = [event.subject_id for event in events if event.type == JoinRequestChanged.event_type]
    found = (
        db.session.scalars(select(JoinRequest).where(JoinRequest.id.in_(asked))) if asked else ()
    )
    requests = {request.id: request for request in found}
    approved = (request.invitation_id for request in requests.values() if request.invitation_id)
    invitations = visible_views(access, {*approved, *(event.subject_id for event in events)})
    requesters = {
        id_: invitations[r.invitation_id].name if r.invitation_id in invitations else r.name
        for id_, r in requests.items()
    }
    past = _RolesPast({id_ for ids in role_ids for id_ in ids})
    return [
        ActivityEntry(
            event,
            people.get(event.actor_id) if event.actor_id else None,
            people.get(member_id) if member_id else None,
            invitations.get(event.subject_id),
            [past.as_of(event.id, role_id) for role_id in named],
            past.as_of(event.id - 1, event.subject_id) if _edits_a_role(event) else None,
            keys.get(event.api_key_id) if event.api_key_id else None,
            requests.get(event.subject_id),
            requesters.get(event.subject_id),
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
    """What each role was at any point of the log, as its own events tell."""

    def __init__(self, role_ids: Collection[UUID]) -> None:
        roles = db.session.scalars(select(Role).where(Role.id.in_(role_ids)))
        self._today = {role.id: role for role in roles}
        self._events = defaultdict[UUID, list[Event]](list)
        theirs = select(Event).where(Event.subject_id.in_(role_ids))
        for event in db.session.scalars(theirs.order_by(Event.id)):
            self._events[event.subject_id].append(event)

    def as_of(self, event_id: int, role_id: UUID) -> Role:
        """Gives the role as that event left it, in a copy outside the session."""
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
            hiring_only=state.get("hiringOnly", False),
            twin_number=role.twin_number if state["name"] == role.name else None,
        )
