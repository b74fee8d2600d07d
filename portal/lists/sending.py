"""Turns a confirmed list into invitations, a chunk to a transaction.

The confirming request sends the first chunk, which for most lists is the only one. The worker
sends the rest, so a long list survives a closed tab or a restart.
"""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import exists, select
from sqlalchemy.orm import defer

from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.locks import Lock
from portal.companies.members.history import Source
from portal.companies.models import Permission, RoleInfo
from portal.companies.offices import office_for
from portal.companies.roles.definitions import grantable_by_invitation
from portal.core import clock
from portal.core.db.session import db, savepoint
from portal.core.errors import Refusal
from portal.invitations.errors import DuplicateInvitation
from portal.invitations.inviting.creating import InviteRequest, invite_each
from portal.invitations.inviting.preview import Verdict
from portal.invitations.inviting.quota import invitation_quota, require_room
from portal.invitations.models import Invitation
from portal.lists.checking import ListEntry, judge
from portal.lists.choosing import INVITED_ELSEWHERE, Choice, digest_of
from portal.lists.drafts import Draft, get_draft
from portal.lists.sent import note_sent
from portal.sms.limits import next_morning
from portal.sms.queueing import hold_first_sms

CHUNK_SIZE = 1000


def confirm_draft(
    actor: Actor,
    draft_id: UUID,
    revision: int | None,
    *,
    in_the_morning: bool,
    despite_warnings: bool,
    as_many_as_fit: bool,
    listed: Collection[str],
) -> bool:
    """Starts the sending, and says whether it did: not if the draft differs from what was shown.

    Who is new changes with no change to the draft, so a page also gives the digests it `listed`.
    """
    draft = get_draft(actor, draft_id, lock=True)
    if draft.revision != revision or draft.is_sending or draft.is_staff:
        return False
    access = authorize(actor, Permission.MANAGE_USERS)
    choice = Choice.among(access, draft.entries, draft.settled)
    rows = choice.rows(despite_warnings=despite_warnings)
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


_IS_BEING_SENT = Draft.sent < Draft.to_send
A_LIST_WAITS = exists().where(_IS_BEING_SENT)


def send_next_chunk() -> bool:
    """Sends a chunk of the list that has waited longest, and says whether there was one."""
    waiting = select(Draft).where(_IS_BEING_SENT).order_by(Draft.updated_at)
    waiting = waiting.options(defer(Draft.stored_lines), defer(Draft.stored_rows))
    if draft := db.session.scalar(waiting.limit(1).with_for_update(skip_locked=True)):
        try:
            with savepoint():
                _send_chunk(draft)
        except Refusal as refusal:  # suspended, or the manager has lost the right since
            draft.to_send, draft.stopped_because = draft.sent, refusal.code
    return draft is not None


def _send_chunk(draft: Draft) -> None:
    chunk = [ListEntry(*row) for row in draft.confirmed_rows[draft.sent :][:CHUNK_SIZE]]
    db.session.flush()  # a long list is slow to store, so not under the company's lock
    access = authorize(Actor(draft.user_id, draft.company_id), Permission.MANAGE_USERS, Lock.BATCH)
    requests = [
        _request_for(entry, entry.phone, draft)
        for entry, verdict in judge(access, chunk)  # again: another list may have got there since
        if entry.phone and verdict is Verdict.NEW
    ]
    # Either would refuse each of its rows, and the list is to stop instead.
    role_ids = {request.target_role_id for request in requests}
    roles = {role_id: grantable_by_invitation(access, role_id) for role_id in role_ids}
    for office_id in {request.office_id for request in requests}:
        office_for(access, office_id)
    requests = [_limited(each, roles[each.target_role_id]) for each in requests]
    results = invite_each(access, requests, Source.LIST)
    created = [made for made in results if isinstance(made, Invitation)]
    _note_duplicates(
        draft,
        [
            each
            for each, result in zip(requests, results, strict=True)
            if isinstance(result, DuplicateInvitation)
        ],
    )
    if draft.sms_not_before:
        hold_first_sms([made.id for made in created], draft.sms_not_before)
    note_sent(draft, [made.id for made in created])
    draft.invited += len(created)
    draft.sent += len(chunk)
    draft.updated_at = clock.now()


def _note_duplicates(draft: Draft, refused: list[InviteRequest]) -> None:
    """Remembers whom another office has invited, or the page would go on promising their rows."""
    if refused:
        found = {request.phone_number: str(request.target_role_id) for request in refused}
        known = draft.settled.get(INVITED_ELSEWHERE, {})
        draft.settled = draft.settled | {INVITED_ELSEWHERE: known | found}


def _request_for(entry: ListEntry, phone: str, draft: Draft) -> InviteRequest:
    return InviteRequest.model_construct(  # read already, when the row was checked
        phone_number=phone,
        invitee_name=entry.name or None,
        external_id=entry.external_id or None,
        target_role_id=entry.role_id(draft.target_role_id),
        new_person=entry.new_person,
        expires_in_days=draft.expires_in_days,
        office_id=entry.office_id(draft.office_id),
    )


def _limited(request: InviteRequest, role: RoleInfo) -> InviteRequest:
    limit = role.limit_in(request.office_id)
    return request.model_copy(update={"manages_office_ids": limit}) if limit else request
