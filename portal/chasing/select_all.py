"""Resending, revoking or inviting again everything that a filter matches, a chunk to a transaction.

The confirming request does the first chunk and the worker the rest, as with a list.
"""

import enum
from collections.abc import Mapping, Sequence
from datetime import datetime
from uuid import UUID, uuid4

from flask_babel import force_locale
from sqlalchemy import JSON, ColumnElement, Index, Uuid, exists, select
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from portal.chasing.again import invite_again, why_not_again
from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.members.history import Source
from portal.companies.models import Permission
from portal.core import clock
from portal.core.db.session import Model, db, is_one_of, references, savepoint
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import N_, current_language, gettext
from portal.invitations.errors import InvitationNotFound, NotPending
from portal.invitations.in_bulk import copies_of
from portal.invitations.inviting import batches
from portal.invitations.inviting.quota import require_room
from portal.invitations.links import link_to
from portal.invitations.models import Invitation, Status, has_status
from portal.invitations.reading.filters import InvitationFilter
from portal.invitations.reading.queries import MOST_AT_ONCE, count_where, ids_of
from portal.sms.queueing import sends_invitations
from portal.sms.resending import resend_by_id
from portal.sms.stops import stops_by_invitation
from portal.sms.texts import invitation_text, parts_of

CHUNK_SIZE = 100


class BulkAction(enum.StrEnum):
    RESEND = "Resend"
    REVOKE = "Revoke"
    INVITE_AGAIN = "InviteAgain"


class BulkRunNotFound(Refusal):
    code = "IDENTITY_BULK_ACTION_NOT_FOUND"
    status = 404
    message = N_("This selection is no longer here. Select the invitations again")


class BulkRun(Model):
    """One "Select all" and its progress. It acts only on what its confirmation counted."""

    __tablename__ = "invitation_chases"
    __table_args__ = (
        Index("ix_invitation_chases_running", "updated_at", postgresql_where="is_running"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    user_id: Mapped[UUID] = mapped_column(references("users"))
    action: Mapped[BulkAction] = mapped_column("deed")
    invitation_ids: Mapped[list[UUID]] = mapped_column(ARRAY(Uuid))
    left_out: Mapped[int]  # matched, but are not fit for the action
    sms_parts: Mapped[int]
    language: Mapped[str]
    results: Mapped[list[str | None]] = mapped_column(JSON)  # so far, in order: why not, or null
    is_running: Mapped[bool]
    updated_at: Mapped[datetime]

    @property
    def is_confirmed(self) -> bool:
        return self.is_running or bool(self.results)


def plan_bulk_run(
    actor: Actor, action: BulkAction, wanted: InvitationFilter, *also: ColumnElement[bool]
) -> UUID:
    access = authorize(actor, Permission.MANAGE_USERS)
    ids = db.session.scalars(ids_of(access, wanted, *also)).all()
    if len(ids) > MOST_AT_ONCE:
        too_many = N_("At most %(limit)d at once. Narrow the list with a filter")
        raise InvalidInput.at("selected", gettext(too_many, limit=MOST_AT_ONCE))
    matching = select(Invitation).where(is_one_of(Invitation.id, ids))
    fit = _fit_for(action, access, copies_of(matching.order_by(Invitation.created_at.desc())))
    texted = fit if action is not BulkAction.REVOKE and sends_invitations() else []
    name, link = access.company.name_in_sms, link_to(uuid4())
    parts = {
        locale: parts_of(invitation_text(name, link, locale))
        for locale in {i.locale for i in texted}
    }
    run = BulkRun(
        id=uuid4(),
        company_id=actor.company_id,
        user_id=actor.user_id,
        action=action,
        invitation_ids=[invitation.id for invitation in fit],
        left_out=len(ids) - len(fit),
        sms_parts=sum(parts[invitation.locale] for invitation in texted),
        language=current_language(),
        results=[],
        is_running=False,
        updated_at=clock.now(),
    )
    db.session.add(run)
    return run.id


def get_bulk_run(actor: Actor, run_id: UUID, *, lock: bool = False) -> BulkRun:
    authorize(actor, Permission.MANAGE_USERS)
    own = select(BulkRun).where(
        BulkRun.id == run_id,
        BulkRun.company_id == actor.company_id,
        BulkRun.user_id == actor.user_id,
    )
    if run := db.session.scalar(own.with_for_update() if lock else own):
        return run
    raise BulkRunNotFound


def confirm_bulk_run(actor: Actor, run_id: UUID) -> None:
    run = get_bulk_run(actor, run_id, lock=True)
    if not run.is_confirmed:
        if run.action is BulkAction.INVITE_AGAIN:
            # Better than stopping half-way.
            require_room(run.company_id, len(run.invitation_ids))
        _do_chunk(run)


A_RUN_WAITS = exists().where(BulkRun.is_running)


def do_next_chunk() -> bool:
    """Does a chunk of the run that has waited longest, and says whether there was one."""
    running = select(BulkRun).where(BulkRun.is_running).order_by(BulkRun.updated_at)
    if run := db.session.scalar(running.limit(1).with_for_update(skip_locked=True)):
        _do_chunk(run)
    return run is not None


def _fit_for(action: BulkAction, access: Access, found: list[Invitation]) -> list[Invitation]:
    """Those that the action can be done to. `found` is newest first."""
    if action is BulkAction.INVITE_AGAIN:
        unfit = why_not_again(access, found)
        fit = (each for each in reversed(found) if each.id not in unfit)
        newest = {(each.phone_number, each.target_role_id): each.id for each in fit}
        return [
            each
            for each in found
            if newest.get((each.phone_number, each.target_role_id)) == each.id
        ]
    stopped = (
        stops_by_invitation([each.id for each in found]) if action is BulkAction.RESEND else {}
    )
    return [each for each in found if each.is_live and each.id not in stopped]


def count_declined(access: Access, run: BulkRun) -> int:
    chosen = is_one_of(Invitation.id, run.invitation_ids)
    return count_where(access, chosen & has_status(Status.DECLINED))


def _do_chunk(run: BulkRun) -> None:
    ids = run.invitation_ids[len(run.results) :][:CHUNK_SIZE]
    with force_locale(run.language):
        try:
            with savepoint():
                outcomes = _act(Actor(run.user_id, run.company_id), run.action, ids)
        except Refusal as refusal:  # suspended, out of quota, or the manager has lost the right
            outcomes = dict.fromkeys(ids, refusal)
        each = (outcomes.get(id_, InvitationNotFound()) for id_ in ids)
        run.results = run.results + [_why_not(outcome) for outcome in each]
    run.is_running = len(run.results) < len(run.invitation_ids)
    run.updated_at = clock.now()


def _why_not(outcome: object) -> str | None:
    if isinstance(outcome, InvalidInput):  # its title speaks of a form, and nothing was typed
        return outcome.faults[0].message
    return outcome.title if isinstance(outcome, Refusal) else None


def _act(actor: Actor, action: BulkAction, ids: Sequence[UUID]) -> Mapping[UUID, object]:
    if action is BulkAction.RESEND:
        return resend_by_id(actor, ids, by_hand=False)
    if action is BulkAction.REVOKE:
        revoked = batches.revoke_each(actor, ids)
        return {id_: None if id_ in revoked else NotPending() for id_ in ids}
    return invite_again(actor, ids, Source.LIST, even_without_sms=False)
