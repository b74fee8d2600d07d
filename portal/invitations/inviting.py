"""Inviting. One phone or ten thousand, from a page or the API, all go through `invite_each`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Annotated
from uuid import UUID

import structlog
from pydantic import BeforeValidator, Field
from sqlalchemy import select

from portal.companies.access import Access, Actor, Lock, authorize
from portal.companies.models import AGENT_ROLE_ID, Permission
from portal.companies.roles import grantable_by_invitation
from portal.core import prepared
from portal.core.database import after_commit, conflicts_as_refusals, db, is_one_of, take_turns
from portal.core.documents import Document, ExternalId, OptionalName, Phone, Request
from portal.core.errors import Refusal
from portal.core.idempotency import Attempt, run_once
from portal.core.metrics import INVITES
from portal.invitations.errors import DuplicateInvitation
from portal.invitations.events import record_transitions
from portal.invitations.expiry import expire
from portal.invitations.model import IS_PENDING, PENDING_ROWS, Invitation, Status
from portal.invitations.quota import spend

DEFAULT_DAYS = 14
MAX_DAYS = 30
LONGEST_LIFE = timedelta(days=MAX_DAYS)

_COLUMNS = Invitation.__table__.columns.keys()
_INSERT = f"""
INSERT INTO identity.company_invitations ({", ".join(_COLUMNS)})
SELECT {", ".join(_COLUMNS)} FROM json_populate_recordset(NULL::identity.company_invitations, $1)
ON CONFLICT (company_id, phone_number, target_role_id) WHERE {PENDING_ROWS} DO NOTHING
RETURNING id
"""

log = structlog.get_logger()

Seat = tuple[str, UUID]  # a phone and a role: a company has one Pending invitation for each


def _whole(value: object) -> object:
    """JSON has one kind of number, so 14.0 is 14."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Days = Annotated[int, Field(ge=1, le=MAX_DAYS, strict=True), BeforeValidator(_whole)]


class Terms(Request):
    target_role_id: UUID = AGENT_ROLE_ID
    expires_in_days: Days = DEFAULT_DAYS


class Invitee(Request):
    phone_number: Phone
    invitee_name: OptionalName = None
    external_id: ExternalId | None = None


class InviteRequest(Terms, Invitee):
    pass


class Invited(Document):
    invitation_id: UUID
    status: Status
    expires_at: datetime


def invite(actor: Actor, fields: object, idempotency_key: str | None) -> Invited:
    """Checks permission, replay, input, company, role and duplicate, in that order.

    That is why the fields arrive unread: a caller without permission learns nothing about them.
    """

    def invite_one(request: InviteRequest) -> Invited:
        (result,) = invite_each(access, [request])
        if isinstance(result, Refusal):
            raise result
        return Invited(invitation_id=result.id, status=result.status, expires_at=result.expires_at)

    with counting_refusals(actor):
        access = authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
        attempt = Attempt(idempotency_key, "invite", *actor)
        outcome = run_once(attempt, lambda: InviteRequest.read(fields), invite_one, Invited)
    if outcome.replayed:
        INVITES.labels("replayed").inc()
    return outcome.result


def invite_each(access: Access, requests: Sequence[InviteRequest]) -> list[Invitation | Refusal]:
    """An invitation or a refusal for each request, in order. The company is locked already."""
    access.company.require_open_to_agents()
    if len(requests) > 1:
        take_turns_with_batches(access.company.id)
    role_ids = {request.target_role_id for request in requests}
    refusals = {role_id: _role_refusal(access, role_id) for role_id in role_ids}

    drafts = [refusals[request.target_role_id] or _draft(access, request) for request in requests]
    occupants = _seat(access.company.id, [d for d in drafts if isinstance(d, Invitation)])
    results = [
        DuplicateInvitation(occupants[_seat_of(draft)])
        if isinstance(draft, Invitation) and occupants[_seat_of(draft)] != draft.id
        else draft
        for draft in drafts
    ]

    created = [result for result in results if isinstance(result, Invitation)]
    record_transitions(created, access.user_id)
    spend(access.company.id, len(created), access.company.zone)
    after_commit(lambda: INVITES.labels("created").inc(len(created)))
    return results


def take_turns_with_batches(company_id: UUID) -> None:
    """Whatever writes several of a company's invitations goes alone, so it cannot deadlock."""
    take_turns(f"invitation batch:{company_id}")


@contextmanager
def counting_refusals(actor: Actor) -> Iterator[None]:
    try:
        with conflicts_as_refusals():
            yield
    except Refusal as refusal:
        INVITES.labels(refusal.code).inc()
        log.info(
            "invite.refused", code=refusal.code, company_id=actor.company_id, actor_id=actor.user_id
        )
        raise


def _role_refusal(access: Access, role_id: UUID) -> Refusal | None:
    try:
        grantable_by_invitation(access, role_id)
    except Refusal as refusal:
        return refusal
    return None


def _draft(access: Access, request: InviteRequest) -> Invitation:
    draft = Invitation()
    draft.issue(
        Actor(access.user_id, access.company.id),
        request.phone_number,
        request.target_role_id,
        timedelta(days=request.expires_in_days),
        request.invitee_name,
        request.external_id,
    )
    return draft


def _seat(company_id: UUID, drafts: list[Invitation]) -> dict[Seat, UUID]:
    """Insert the first draft for each free seat, and return who holds every seat afterwards.

    The unique index decides, so races need no check beforehand. A draft that loses to an overdue
    invitation, or to one that was answered a moment later, tries again.
    """
    waiting = {_seat_of(draft): draft for draft in reversed(drafts)}
    occupants: dict[Seat, UUID] = {}
    while waiting:
        inserted = _insert([waiting[seat] for seat in sorted(waiting)])
        occupants |= {seat: draft.id for seat, draft in waiting.items() if draft.id in inserted}
        rivals = _pending_in(company_id, waiting.keys() - occupants.keys())
        occupants |= {_seat_of(rival): rival.id for rival in rivals if rival.is_live}
        if overdue := [rival.id for rival in rivals if _seat_of(rival) not in occupants]:
            expire(Invitation.id.in_(overdue))
        waiting = {seat: draft for seat, draft in waiting.items() if seat not in occupants}
    return occupants


def _insert(drafts: list[Invitation]) -> set[UUID]:
    rows = ({column: vars(draft).get(column) for column in _COLUMNS} for draft in drafts)
    return {inserted for (inserted,) in prepared.run(_INSERT, prepared.as_json(rows))}


def _pending_in(company_id: UUID, seats: set[Seat]) -> list[Invitation]:
    if not seats:
        return []
    query = select(Invitation).where(
        Invitation.company_id == company_id,
        is_one_of(Invitation.phone_number, {phone for phone, _ in seats}),
        IS_PENDING,
    )
    return [rival for rival in db.session.scalars(query) if _seat_of(rival) in seats]


def _seat_of(invitation: Invitation) -> Seat:
    return invitation.phone_number, invitation.target_role_id
