"""A manager's actions on several invitations at once."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from pydantic import Field

from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.locks import Lock
from portal.companies.models import Permission
from portal.core.db.idempotency import run_once
from portal.core.documents import Document, Request
from portal.core.errors import InvalidInput, Refusal
from portal.core.events.log import watching_changes
from portal.core.telemetry.metrics import INVITES
from portal.invitations.inviting.creating import (
    InviteRequest,
    counting_refusals,
    idempotency_key_of,
    invite_each,
)
from portal.invitations.models import Invitation
from portal.invitations.reading.filters import invitations_seen_by
from portal.invitations.revoking import revoke_all

MAX_BATCH_ITEMS = 1000


class BatchRequest(Request):
    items: list[Any] = Field(min_length=1, max_length=MAX_BATCH_ITEMS)


class ItemInvited(Document):
    invitation_id: UUID


class ItemRefused(Document):
    code: str
    title: str

    @classmethod
    def of(cls, refusal: Refusal) -> "ItemRefused":
        return cls(
            code=refusal.code,
            title=refusal.in_one_line() if isinstance(refusal, InvalidInput) else refusal.api_title,
        )


class BatchResult(Document):
    items: list[ItemInvited | ItemRefused]


class _BadItem:
    """A refused item.

    Idempotency compares it as sent, since the refusal depends on the language.
    """

    def __init__(self, sent: object, refusal: InvalidInput) -> None:
        self.sent, self.refusal = sent, refusal

    def __repr__(self) -> str:
        return repr(self.sent)


def invite_batch(actor: Actor, fields: object, idempotency_key: str | None) -> BatchResult:
    """Invites each item. A bad one is refused by itself, and the others go ahead."""

    def read_items() -> list[InviteRequest | _BadItem]:
        return [_read_item(item) for item in BatchRequest.read(fields).items]

    def invite_items(items: list[InviteRequest | _BadItem]) -> BatchResult:
        results = iter(invite_each(access, [i for i in items if isinstance(i, InviteRequest)]))
        outcomes = [item.refusal if isinstance(item, _BadItem) else next(results) for item in items]
        return BatchResult(items=[_item_result(outcome) for outcome in outcomes])

    with counting_refusals(actor):
        access = authorize(actor, Permission.MANAGE_USERS, Lock.BATCH)
        attempt = idempotency_key_of(actor, "invite batch", idempotency_key)
        return run_once(attempt, read_items, invite_items, BatchResult).result


def revoke_each(actor: Actor, invitation_ids: Collection[UUID]) -> set[UUID]:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.BATCH)
    which = invitations_seen_by(access) & Invitation.id.in_(invitation_ids)
    with watching_changes() as changes:
        revoke_all(actor.company_id, which, actor.user_id, None)
    return {change.subject_id for change in changes}


def _read_item(item: object) -> InviteRequest | _BadItem:
    try:
        return InviteRequest.read(item)
    except InvalidInput as invalid:
        return _BadItem(item, invalid)


def _item_result(outcome: Invitation | Refusal) -> ItemInvited | ItemRefused:
    if isinstance(outcome, Invitation):
        return ItemInvited(invitation_id=outcome.id)
    INVITES.labels(outcome.code).inc()
    return ItemRefused.of(outcome)
