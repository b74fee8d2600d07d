"""Inviting. One phone or ten thousand, from a page or the API, all meet the rules in `_drafts`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from operator import not_
from typing import Annotated, ParamSpec, TypeVar
from uuid import UUID

import structlog
from pydantic import BeforeValidator, Field
from sqlalchemy import select

from portal.companies.access import Access, Actor
from portal.companies.access_checks import Caller, authorize, read_caller
from portal.companies.locks import Lock, while_unchanged
from portal.companies.members.history import Source
from portal.companies.models import Permission, RoleInfo, RoleOrAgent
from portal.companies.offices import MAX_OFFICES, limit_for, office_for
from portal.companies.roles.definitions import grantable_by_invitation
from portal.core.db.idempotency import IdempotencyKey, run_once
from portal.core.db.session import (
    after_commit,
    conflicts_as_refusals,
    db,
    is_in_transaction,
    is_one_of,
    transaction,
)
from portal.core.db.statements import Step, all_or_nothing, as_json
from portal.core.documents import (
    Document,
    ExternalId,
    Metadata,
    OptionalName,
    Paragraphs,
    Phone,
    Request,
)
from portal.core.errors import InvalidInput, Refusal
from portal.core.events.log import recording
from portal.core.i18n import N_, Language, gettext
from portal.core.telemetry.metrics import INVITES
from portal.core.urls import Address
from portal.invitations.errors import DuplicateInvitation
from portal.invitations.events import changes_of, log_transitions, record_transitions
from portal.invitations.expiry import expire
from portal.invitations.inviting.quota import quota_of, spend_from
from portal.invitations.models import IS_PENDING, PENDING_ROWS, Invitation, Status

DEFAULT_DAYS = 14
MAX_DAYS = 30
LONGEST_LIFE = timedelta(days=MAX_DAYS)

_COLUMNS = Invitation.__table__.columns.keys()
_INSERT = f"""
INSERT INTO identity.company_invitations ({", ".join(_COLUMNS)}) SELECT {", ".join(_COLUMNS)}
FROM json_populate_recordset(NULL::identity.company_invitations, %(invitations)s) WHERE {{go_ahead}}
ON CONFLICT (company_id, phone_number, target_role_id) WHERE {PENDING_ROWS} DO NOTHING
RETURNING id
"""

log = structlog.get_logger()

P = ParamSpec("P")
T = TypeVar("T")
Seat = tuple[str, UUID]  # a phone and a role: a company has one Pending invitation for each


def _whole(value: object) -> object:
    """Reads 14.0 as 14, since JSON has one kind of number."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Days = Annotated[int, Field(ge=1, le=MAX_DAYS, strict=True), BeforeValidator(_whole)]


class Terms(Request):
    target_role_id: RoleOrAgent
    expires_in_days: Days = DEFAULT_DAYS
    office_id: UUID | None = None


class Invitee(Request):
    phone_number: Phone
    invitee_name: OptionalName = None
    external_id: ExternalId | None = None


class InviteRequest(Terms, Invitee):
    message: Paragraphs = None
    locale: Language | None = None
    redirect_url: Address | None = None
    metadata: Metadata = None
    manages_office_ids: list[UUID] | None = Field(None, max_length=MAX_OFFICES)
    # The defaults stay out of the fingerprint, so a key stored before these two still replays.
    send_sms: bool = Field(True, strict=True, exclude_if=bool)
    new_person: bool = Field(False, strict=True, exclude_if=not_)


class Invited(Document):
    invitation_id: UUID
    status: Status
    expires_at: datetime

    @classmethod
    def of(cls, made: Invitation) -> "Invited":
        return cls(invitation_id=made.id, status=made.status, expires_at=made.expires_at)


def invite(
    actor: Actor,
    fields: object,
    idempotency_key: str | None,
    known_caller: Caller | None = None,
    source: Source = Source.API,
) -> Invited:
    """Invites one. Checks permission, replay, input, company, role and duplicate, in that order.

    That is why the fields arrive unread: a caller without permission learns nothing about them.
    Outside a transaction it commits by itself. `known_caller` saves a read to a caller who has it.
    """
    attempt = idempotency_key_of(actor, "invite", idempotency_key)
    with counting_refusals(actor):
        if not is_in_transaction():
            access = (known_caller or read_caller(actor)).allowing(Permission.MANAGE_USERS)
            with suppress(Refusal):  # a replay, or the order of checks, may give another answer
                if invited := _invite_at_once(access, InviteRequest.read(fields), attempt, source):
                    return invited
        with transaction():
            return _invite_under_lock(actor, fields, attempt, source)


def idempotency_key_of(actor: Actor, route: str, idempotency_key: str | None) -> IdempotencyKey:
    return IdempotencyKey(idempotency_key, route, actor.key_id or actor.user_id, actor.company_id)


def _invite_at_once(
    access: Access, request: InviteRequest, attempt: IdempotencyKey, source: Source
) -> Invited | None:
    """Invites in one statement, if the access still holds and seat, key and quota are free."""
    draft = draft_of(access, request, source)
    company, invited, changes = (
        access.company,
        Invited.of(draft),
        changes_of([draft], access.user_id),
    )
    if not all_or_nothing(
        while_unchanged(company),
        attempt.claiming(request, invited),  # before the seat, as under the lock
        _inserting([draft]),
        recording(*changes),
        quota_of(company).taking(1),
    ):
        return None
    log_transitions(changes)
    INVITES.labels("created").inc()
    return invited


def _invite_under_lock(
    actor: Actor, fields: object, attempt: IdempotencyKey, source: Source
) -> Invited:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
    outcome = run_once(
        attempt,
        lambda: InviteRequest.read(fields),
        lambda request: Invited.of(_only(invite_each(access, [request], source))),
        Invited,
    )
    if outcome.replayed:
        INVITES.labels("replayed").inc()
    return outcome.result


def invite_each(
    access: Access, requests: Sequence[InviteRequest], source: Source = Source.API
) -> list[Invitation | Refusal]:
    """An invitation or a refusal for each request, in order. Several need `Lock.BATCH`."""
    drafts = _drafts(access, requests, source)
    occupants = _seat(access.company.id, [d for d in drafts if isinstance(d, Invitation)])
    results = [
        _duplicate_of(occupants[_seat_of(draft)], access)
        if isinstance(draft, Invitation) and occupants[_seat_of(draft)] is not draft
        else draft
        for draft in drafts
    ]

    created = [result for result in results if isinstance(result, Invitation)]
    record_transitions(created, access.user_id)
    spend_from(quota_of(access.company), len(created))
    after_commit(lambda: INVITES.labels("created").inc(len(created)))
    return results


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


def draft_of(access: Access, request: InviteRequest, source: Source) -> Invitation:
    """An unsaved invitation. Refuses all that inviting would, but a taken seat and the quota."""
    return _only(_drafts(access, [request], source))


def _drafts(
    access: Access, requests: Sequence[InviteRequest], source: Source
) -> list[Invitation | Refusal]:
    """Applies the rules.

    All that is left to the database is whether seat, key and quota are free.
    """
    access.company.require_open_to_agents()
    role_ids = {request.target_role_id for request in requests}
    roles = {id_: _or_refusal(grantable_by_invitation, access, id_) for id_ in role_ids}
    return [_or_refusal(_draft, access, r, roles[r.target_role_id], source) for r in requests]


def _draft(
    access: Access, request: InviteRequest, role: RoleInfo | Refusal, source: Source
) -> Invitation:
    """Builds one invitation.

    Its checks are not the request's, or a replay could later fail them.
    """
    given = dict(request)  # each field is an argument of the same name
    if request.redirect_url and not access.company.may_lead_to(request.redirect_url):
        elsewhere = N_("It must have the origin of the company's nextUrl, or of one of its apps")
        raise InvalidInput.at("redirectUrl", gettext(elsewhere))
    given["office_id"] = office_for(access, request.office_id)
    if isinstance(role, Refusal):
        raise role.with_traceback(None)
    given["manages_office_ids"] = _limit(access, role, request.manages_office_ids)
    draft, lifetime = Invitation(), timedelta(days=given.pop("expires_in_days"))
    draft.issue(access.actor, lifetime=lifetime, source=source, **given)
    return draft


def _limit(access: Access, role: RoleInfo, wanted: list[UUID] | None) -> list[UUID] | None:
    if role.can_be_limited:
        return limit_for(access, wanted, access.office_ids or ())
    if wanted is not None:
        only = N_("Only a role that manages people, and nothing else, can be limited to offices")
        raise InvalidInput.at("managesOfficeIds", gettext(only))
    return None


def _or_refusal(action: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | Refusal:
    try:
        return action(*args, **kwargs)
    except Refusal as refusal:
        return refusal


def _only(results: list[Invitation | Refusal]) -> Invitation:
    (result,) = results
    if isinstance(result, Refusal):
        raise result
    return result


def _duplicate_of(rival: Invitation, access: Access) -> DuplicateInvitation:
    return DuplicateInvitation(rival.id if access.reaches([rival.office_id]) else None)


def _seat(company_id: UUID, drafts: list[Invitation]) -> dict[Seat, Invitation]:
    """Insert the first draft for each free seat, and return who holds every seat afterwards.

    The unique index decides, so races need no check beforehand. A draft that loses to an overdue
    invitation, or to one that was answered a moment later, tries again.
    """
    waiting = {_seat_of(draft): draft for draft in reversed(drafts)}
    occupants: dict[Seat, Invitation] = {}
    while waiting:
        inserted = {id_ for (id_,) in _inserting([waiting[s] for s in sorted(waiting)]).run()}
        occupants |= {seat: draft for seat, draft in waiting.items() if draft.id in inserted}
        rivals = _pending_in(company_id, waiting.keys() - occupants.keys())
        occupants |= {_seat_of(rival): rival for rival in rivals if rival.is_live}
        if overdue := [rival.id for rival in rivals if _seat_of(rival) not in occupants]:
            expire(Invitation.id.in_(overdue))
        waiting = {seat: draft for seat, draft in waiting.items() if seat not in occupants}
    return occupants


def _inserting(drafts: list[Invitation]) -> Step:
    rows = ({name: value for name, value in vars(d).items() if name in _COLUMNS} for d in drafts)
    return Step(_INSERT, {"invitations": as_json(rows)})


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
