"""A manager's actions on several invitations at once."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID

from pydantic import Field
from sqlalchemy import select

from portal.companies.access import Actor, Lock, authorize
from portal.companies.events import Cause
from portal.companies.models import Permission
from portal.companies.queries import phones_of_members
from portal.core.database import db
from portal.core.documents import Document, Request
from portal.core.errors import InvalidInput, Refusal
from portal.core.idempotency import Attempt, run_once
from portal.core.metrics import INVITES
from portal.core.phones import is_erased
from portal.invitations.errors import AlreadyMember, NotPending
from portal.invitations.inviting import (
    Invited,
    InviteRequest,
    counting_refusals,
    invite,
    invite_each,
    take_turns_with_batches,
)
from portal.invitations.locking import lock_invitation
from portal.invitations.model import Invitation, Status
from portal.invitations.queries import get_invitation
from portal.invitations.revoking import revoke_all

MAX_BATCH_ITEMS = 1000


class BatchRequest(Request):
    items: list[Any] = Field(min_length=1, max_length=MAX_BATCH_ITEMS)


class ItemInvited(Document):
    invitation_id: UUID


class ItemRefused(Document):
    code: str
    title: str


class BatchResult(Document):
    items: list[ItemInvited | ItemRefused]


class _BadItem:
    """To idempotency it is the item as sent: the refusal's words depend on the language."""

    def __init__(self, sent: object, refusal: InvalidInput) -> None:
        self.sent, self.refusal = sent, refusal

    def __repr__(self) -> str:
        return repr(self.sent)


def invite_batch(actor: Actor, fields: object, idempotency_key: str | None) -> BatchResult:
    """A bad item is refused by itself, and the others go ahead."""

    def read_items() -> list[InviteRequest | _BadItem]:
        return [_read_item(item) for item in BatchRequest.read(fields).items]

    def invite_items(items: list[InviteRequest | _BadItem]) -> BatchResult:
        results = iter(invite_each(access, [i for i in items if isinstance(i, InviteRequest)]))
        outcomes = [item.refusal if isinstance(item, _BadItem) else next(results) for item in items]
        return BatchResult(items=[_item_result(outcome) for outcome in outcomes])

    with counting_refusals(actor):
        access = authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
        attempt = Attempt(idempotency_key, "invite batch", *actor)
        return run_once(attempt, read_items, invite_items, BatchResult).result


def revoke_several(actor: Actor, invitation_ids: Collection[UUID]) -> int:
    """Those that no longer wait are passed over. Returns how many were revoked."""
    authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
    take_turns_with_batches(actor.company_id)
    return revoke_all(actor.company_id, Invitation.id.in_(invitation_ids), actor.user_id, None)


def invite_again(actor: Actor, invitation_ids: Collection[UUID]) -> list[Invitation | Refusal]:
    """New invitations on the old terms, for people who are not in the team by now."""
    access = authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
    earlier = db.session.scalars(
        select(Invitation)
        .where(Invitation.company_id == actor.company_id, Invitation.id.in_(invitation_ids))
        .order_by(Invitation.created_at.desc())
    ).all()
    earlier = [invitation for invitation in earlier if not is_erased(invitation.phone_number)]
    members = phones_of_members(access, [invitation.phone_number for invitation in earlier])
    requests = [_same_terms(i) for i in earlier if i.phone_number not in members]
    return [*invite_each(access, requests), *[AlreadyMember()] * (len(earlier) - len(requests))]


def invite_instead(
    actor: Actor, wrong_id: UUID, fields: Mapping[str, object], idempotency_key: str | None
) -> Invited:
    """Fix a wrong number: both the revoke and the invite happen, or neither."""
    authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
    take_turns_with_batches(actor.company_id)
    get_invitation(actor, wrong_id)
    wrong = lock_invitation(wrong_id)
    if wrong.status is Status.ACCEPTED:
        raise NotPending
    invited = invite(actor, {"externalId": wrong.external_id, **fields}, idempotency_key)
    revoke_all(actor.company_id, Invitation.id == wrong_id, actor.user_id, Cause.NUMBER_FIXED)
    return invited


def _read_item(item: object) -> InviteRequest | _BadItem:
    try:
        return InviteRequest.read(item)
    except InvalidInput as invalid:
        return _BadItem(item, invalid)


def _item_result(outcome: Invitation | Refusal) -> ItemInvited | ItemRefused:
    if isinstance(outcome, Invitation):
        return ItemInvited(invitation_id=outcome.id)
    INVITES.labels(outcome.code).inc()
    title = outcome.in_one_line() if isinstance(outcome, InvalidInput) else outcome.title
    return ItemRefused(code=outcome.code, title=title)


def _same_terms(earlier: Invitation) -> InviteRequest:
    return InviteRequest.model_construct(
        phone_number=earlier.phone_number,
        target_role_id=earlier.target_role_id,
        expires_in_days=earlier.lifetime // timedelta(days=1) or 1,
        invitee_name=earlier.invitee_name,
        external_id=earlier.external_id,
    )
