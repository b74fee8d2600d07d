"""Turns a confirmed list into invitations, a chunk to a transaction.

The confirming request sends the first chunk, which for most lists is the only one. The worker
sends the rest, so a long list survives a closed tab or a restart.
"""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import defer

from portal.companies.access import Actor, Lock, authorize, get_company
from portal.companies.models import Permission
from portal.companies.offices import office_for
from portal.companies.roles import grantable_by_invitation
from portal.companies.spells import Source
from portal.core import clock
from portal.core.database import db, savepoint
from portal.core.errors import Refusal
from portal.invitations.inviting import InviteRequest, invite_each, take_turns_with_batches
from portal.invitations.model import Invitation
from portal.invitations.preview import Verdict
from portal.invitations.quota import invitation_quota, require_room
from portal.notifications.limits import next_morning
from portal.notifications.queueing import hold_first_sms
from portal.workflows.imports.checking import Entry, judge
from portal.workflows.imports.choosing import Choice, digest_of
from portal.workflows.imports.drafts import Draft, get_draft
from portal.workflows.imports.sent_lists import note_sent

CHUNK_SIZE = 1000


def confirm_draft(
    actor: Actor,
    draft_id: UUID,
    revision: int | None,
    *,
    in_the_morning: bool = False,
    despite_cautions: bool = False,
    as_many_as_fit: bool = False,
    listed: Collection[str] = (),
) -> bool:
    """Does nothing, and says so, if the draft is not the one that the manager was looking at.

    Who is new changes with no change to the draft, so a page also gives the digests it `listed`.
    """
    draft = get_draft(actor, draft_id, lock=True)
    if draft.revision != revision or draft.is_sending:
        return False
    access = authorize(actor, Permission.MANAGE_USERS)
    choice = Choice.among(access, draft.entries, draft.settled)
    rows = choice.rows(despite_cautions=despite_cautions)
    if as_many_as_fit:
        rows = rows[: invitation_quota(draft.company_id).left()]
    if listed and digest_of(rows) not in listed:
        return False
    draft.confirmed_rows = rows
    draft.to_send, draft.sent, draft.invited = len(draft.confirmed_rows), 0, 0
    require_room(draft.company_id, draft.to_send)  # better than stopping half-way
    draft.sms_not_before = next_morning(access.company) if in_the_morning else None
    draft.stopped_because = None
    draft.touch()
    _send_chunk(draft)
    return True


def send_next_chunk() -> bool:
    """Says whether any list was waiting. Lists take turns."""
    waiting = select(Draft.id, Draft.company_id).where(Draft.sent < Draft.to_send)
    found = db.session.execute(waiting.order_by(Draft.updated_at).limit(1)).one_or_none()
    if found is None:
        return False
    get_company(found.company_id, Lock.SHARED)
    unneeded = [defer(Draft.stored_lines), defer(Draft.stored_rows)]
    draft = db.session.get_one(Draft, found.id, options=unneeded, with_for_update=True)
    if draft.is_sending:
        try:
            with savepoint():
                _send_chunk(draft)
        except Refusal as refusal:  # suspended, or the manager has lost the right since
            draft.to_send, draft.stopped_because = draft.sent, refusal.code
    return True


def _send_chunk(draft: Draft) -> None:
    access = authorize(Actor(draft.user_id, draft.company_id), Permission.MANAGE_USERS)
    chunk = [Entry(*row) for row in draft.confirmed_rows[draft.sent :][:CHUNK_SIZE]]
    take_turns_with_batches(draft.company_id)
    requests = [
        InviteRequest.model_construct(  # read already, when the row was checked
            phone_number=entry.phone,
            invitee_name=entry.name or None,
            external_id=entry.external_id or None,
            target_role_id=UUID(entry.role) if entry.role else draft.target_role_id,
            expires_in_days=draft.expires_in_days,
            office_id=UUID(entry.office) if entry.office else draft.office_id,
        )
        for entry, verdict in judge(access, chunk)  # again: another list may have got there since
        if entry.phone and verdict is Verdict.NEW
    ]
    # Either would refuse each of its rows, and the list is to stop instead.
    for role_id in {request.target_role_id for request in requests}:
        grantable_by_invitation(access, role_id)
    for office_id in {request.office_id for request in requests}:
        office_for(access, office_id)
    created = [
        made for made in invite_each(access, requests, Source.LIST) if isinstance(made, Invitation)
    ]
    if draft.sms_not_before:
        hold_first_sms([made.id for made in created], draft.sms_not_before)
    note_sent(draft, [made.id for made in created])
    draft.invited += len(created)
    draft.sent += len(chunk)
    draft.updated_at = clock.now()
