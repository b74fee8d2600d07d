"""A manager's actions on several invitations at once."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from pydantic import Field
from sqlalchemy import select

from portal.companies.access import Access, Actor, Lock, authorize
from portal.companies.models import Permission
from portal.companies.queries import phones_of_members
from portal.companies.spells import Source
from portal.core.database import db
from portal.core.documents import Document, Request
from portal.core.errors import InvalidInput, Refusal
from portal.core.events import watching_changes
from portal.core.idempotency import run_once
from portal.core.metrics import INVITES
from portal.core.phones import is_erased
from portal.invitations.corrections import integrators_part, last_words, replacements
from portal.invitations.corrections import invite_instead as invite_instead  # its released home
from portal.invitations.errors import AlreadyCorrected, AlreadyMember
from portal.invitations.inviting import (
    InviteRequest,
    attempt_by,
    counting_refusals,
    invite_each,
    take_turns_with_batches,
)
from portal.invitations.model import Invitation
from portal.invitations.queries import invitations_seen_by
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
        attempt = attempt_by(actor, "invite batch", idempotency_key)
        return run_once(attempt, read_items, invite_items, BatchResult).result


def revoke_several(actor: Actor, invitation_ids: Collection[UUID]) -> int:
    """Those that no longer wait are passed over. Returns how many were revoked."""
    return len(revoke_each(actor, invitation_ids))


def revoke_each(actor: Actor, invitation_ids: Collection[UUID]) -> set[UUID]:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
    take_turns_with_batches(actor.company_id)
    which = invitations_seen_by(access) & Invitation.id.in_(invitation_ids)
    with watching_changes() as changes:
        revoke_all(actor.company_id, which, actor.user_id, None)
    return {change.subject_id for change in changes}


def invite_again(actor: Actor, invitation_ids: Collection[UUID]) -> list[Invitation | Refusal]:
    return list(invite_each_again(actor, invitation_ids, Source.FORM).values())


def invite_each_again(
    actor: Actor, invitation_ids: Collection[UUID], source: Source
) -> dict[UUID, Invitation | Refusal]:
    """New invitations on the old terms, but not for members, nor to a number since corrected."""
    access = authorize(actor, Permission.MANAGE_USERS, Lock.SHARED)
    earlier = db.session.scalars(
        select(Invitation)
        .where(invitations_seen_by(access), Invitation.id.in_(invitation_ids))
        .order_by(Invitation.created_at.desc())
    ).all()
    earlier = [invitation for invitation in earlier if not is_erased(invitation.phone_number)]
    refusals = why_not_again(access, earlier)
    requests = {each.id: _same_terms(access, each) for each in earlier if each.id not in refusals}
    results = invite_each(access, list(requests.values()), source)
    return {**dict(zip(requests, results, strict=True)), **refusals}


def why_not_again(access: Access, earlier: Sequence[Invitation]) -> dict[UUID, Refusal]:
    phones = [invitation.phone_number for invitation in earlier]
    members = phones_of_members(access, phones)
    last = last_words(access.company.id, phones, invitations_seen_by(access))
    replaced = replacements([invitation.id for invitation in earlier])
    refusals: dict[UUID, Refusal] = {}
    for invitation in earlier:
        if new_id := replaced.get(invitation.id) or last[invitation.phone_number].replaced_by_id:
            refusals[invitation.id] = AlreadyCorrected(new_id)
        elif invitation.phone_number in members:
            refusals[invitation.id] = AlreadyMember()
    return refusals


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


def _same_terms(access: Access, earlier: Invitation) -> InviteRequest:
    """A manager asks for this one, so its SMS goes even if a program passed the first link on."""
    days, fields = earlier.days, InviteRequest.model_fields
    given = {"expires_in_days": days, "send_sms": True, **integrators_part(access, earlier)}
    if earlier.office_id not in access.open_office_ids:  # archived since
        given["office_id"] = None
    return InviteRequest.model_construct(**earlier.fields(fields, **given))
