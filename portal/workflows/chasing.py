"""Resending, revoking or inviting again everything that a filter matches, a chunk to a transaction.

The confirming request does the first chunk and the worker the rest, as with a list.
"""

import enum
from collections.abc import Mapping, Sequence
from datetime import datetime
from uuid import UUID, uuid4

from flask_babel import force_locale
from sqlalchemy import JSON, ColumnElement, Index, Uuid, func, select
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Access, Actor, Lock, authorize, get_company
from portal.companies.models import Permission
from portal.companies.spells import Source
from portal.core import clock
from portal.core.database import Model, db, is_one_of, references, savepoint
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import N_, current_language, gettext
from portal.core.phones import is_erased
from portal.invitations import batches
from portal.invitations.errors import InvitationNotFound, NotPending
from portal.invitations.filters import InvitationFilter
from portal.invitations.in_bulk import copies_of
from portal.invitations.links import link_to
from portal.invitations.model import Invitation, Status, has_status
from portal.invitations.preview import seen_live_to
from portal.invitations.queries import MOST_AT_ONCE, count_where, ids_of, invitations_seen_by
from portal.invitations.quota import require_room
from portal.notifications.queueing import sends_invitations
from portal.notifications.resending import SmsStopped, resend_by_id
from portal.notifications.stops import stops_by_invitation
from portal.notifications.texts import invitation_text, parts_of

CHUNK_SIZE = 100


class Deed(enum.StrEnum):
    RESEND = "Resend"
    REVOKE = "Revoke"
    INVITE_AGAIN = "InviteAgain"


class ChaseNotFound(Refusal):
    code = "IDENTITY_BULK_ACTION_NOT_FOUND"
    status = 404
    message = N_("This selection is no longer here. Select the invitations again")


class Chase(Model):
    """It acts only on the invitations that its confirmation counted."""

    __tablename__ = "invitation_chases"
    __table_args__ = (
        Index("ix_invitation_chases_running", "updated_at", postgresql_where="is_running"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    user_id: Mapped[UUID] = mapped_column(references("users"))
    deed: Mapped[Deed]
    invitation_ids: Mapped[list[UUID]] = mapped_column(ARRAY(Uuid))
    left_out: Mapped[int]  # matched, but are not fit for the deed
    sms_parts: Mapped[int]
    language: Mapped[str]
    results: Mapped[list[str | None]] = mapped_column(JSON)  # so far, in order: why not, or null
    is_running: Mapped[bool]
    updated_at: Mapped[datetime]

    @property
    def is_confirmed(self) -> bool:
        return self.is_running or bool(self.results)


def plan_chase(
    actor: Actor, deed: Deed, wanted: InvitationFilter, *also: ColumnElement[bool]
) -> UUID:
    access = authorize(actor, Permission.MANAGE_USERS)
    ids = db.session.scalars(ids_of(access, wanted, *also)).all()
    if len(ids) > MOST_AT_ONCE:
        too_many = N_("At most %(limit)d at once. Narrow the list with a filter")
        raise InvalidInput.at("selected", gettext(too_many, limit=MOST_AT_ONCE))
    matching = select(Invitation).where(is_one_of(Invitation.id, ids))
    fit = _fit_for(deed, access, copies_of(matching.order_by(Invitation.created_at.desc())))
    texted = fit if deed is not Deed.REVOKE and sends_invitations() else []
    name, link = access.company.name_in_sms, link_to(uuid4())
    parts = {
        locale: parts_of(invitation_text(name, link, locale))
        for locale in {i.locale for i in texted}
    }
    chase = Chase(
        id=uuid4(),
        company_id=actor.company_id,
        user_id=actor.user_id,
        deed=deed,
        invitation_ids=[invitation.id for invitation in fit],
        left_out=len(ids) - len(fit),
        sms_parts=sum(parts[invitation.locale] for invitation in texted),
        language=current_language(),
        results=[],
        is_running=False,
        updated_at=clock.now(),
    )
    db.session.add(chase)
    return chase.id


def get_chase(actor: Actor, chase_id: UUID, *, lock: bool = False) -> Chase:
    authorize(actor, Permission.MANAGE_USERS, Lock.SHARED if lock else Lock.NONE)
    own = select(Chase).where(
        Chase.id == chase_id, Chase.company_id == actor.company_id, Chase.user_id == actor.user_id
    )
    if chase := db.session.scalar(own.with_for_update() if lock else own):
        return chase
    raise ChaseNotFound


def confirm_chase(actor: Actor, chase_id: UUID) -> None:
    chase = get_chase(actor, chase_id, lock=True)
    if not chase.is_confirmed:
        if chase.deed is Deed.INVITE_AGAIN:
            # Better than stopping half-way.
            require_room(chase.company_id, len(chase.invitation_ids))
        _do_chunk(chase)


def do_next_chunk() -> bool:
    """Says whether any was waiting. They take turns."""
    running = select(Chase.id, Chase.company_id).where(Chase.is_running)
    found = db.session.execute(running.order_by(Chase.updated_at).limit(1)).one_or_none()
    if found is None:
        return False
    get_company(found.company_id, Lock.SHARED)
    chase = db.session.get_one(Chase, found.id, with_for_update=True)
    if chase.is_running:
        _do_chunk(chase)
    return True


def _fit_for(deed: Deed, access: Access, found: list[Invitation]) -> list[Invitation]:
    if deed is Deed.REVOKE:
        return [invitation for invitation in found if invitation.is_live]
    stopped = stops_by_invitation([invitation.id for invitation in found])
    found = [i for i in found if i.id not in stopped and not is_erased(i.phone_number)]
    if deed is Deed.RESEND:
        return [invitation for invitation in found if invitation.is_live]
    found = _not_yet_followed_by_an_accept(access, found)
    unfit, fit = batches.why_not_again(access, found), []
    seats = {
        (phone, role_id)
        for _, phone, role_id in seen_live_to(access, [i.phone_number for i in found])
    }
    for invitation in found:
        seat = (invitation.phone_number, invitation.target_role_id)
        if invitation.id not in unfit and seat not in seats:
            seats.add(seat)
            fit.append(invitation)
    return fit


def _not_yet_followed_by_an_accept(access: Access, found: list[Invitation]) -> list[Invitation]:
    """Whoever has left or been removed is invited back by name, never among hundreds."""
    phones = {invitation.phone_number for invitation in found}
    latest = (
        select(Invitation.phone_number, func.max(Invitation.accepted_at))
        .where(invitations_seen_by(access), is_one_of(Invitation.phone_number, phones))
        .group_by(Invitation.phone_number)
    )
    accepted_at = dict(db.session.execute(latest).all())
    return [i for i in found if not (at := accepted_at[i.phone_number]) or at < i.created_at]


def count_declined(access: Access, chase: Chase) -> int:
    chosen = is_one_of(Invitation.id, chase.invitation_ids)
    return count_where(access, chosen & has_status(Status.DECLINED))


def _do_chunk(chase: Chase) -> None:
    ids = chase.invitation_ids[len(chase.results) :][:CHUNK_SIZE]
    with force_locale(chase.language):
        try:
            with savepoint():
                outcomes = _act(Actor(chase.user_id, chase.company_id), chase.deed, ids)
        except Refusal as refusal:  # suspended, out of quota, or the manager has lost the right
            outcomes = dict.fromkeys(ids, refusal)
        each = (outcomes.get(id_, InvitationNotFound()) for id_ in ids)
        chase.results = chase.results + [_why_not(outcome) for outcome in each]
    chase.is_running = len(chase.results) < len(chase.invitation_ids)
    chase.updated_at = clock.now()


def _why_not(outcome: object) -> str | None:
    if isinstance(outcome, InvalidInput):  # its title speaks of a form, and nothing was typed
        return outcome.faults[0].message
    return outcome.title if isinstance(outcome, Refusal) else None


def _act(actor: Actor, deed: Deed, ids: Sequence[UUID]) -> Mapping[UUID, object]:
    if deed is Deed.RESEND:
        return resend_by_id(actor, ids, by_hand=False)
    if deed is Deed.REVOKE:
        revoked = batches.revoke_each(actor, ids)
        return {id_: None if id_ in revoked else NotPending() for id_ in ids}
    stopped = dict.fromkeys(stops_by_invitation(ids), SmsStopped())
    return {**batches.invite_each_again(actor, {*ids} - stopped.keys(), Source.LIST), **stopped}
