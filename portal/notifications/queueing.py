"""Puts messages in the queue."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from portal.accounts.codes import CODE_LIFETIME
from portal.core import clock
from portal.core.database import db, transaction
from portal.core.event_readers import read_next_batch
from portal.core.events import Event
from portal.invitations.events import InvitationChanged
from portal.invitations.model import Status
from portal.notifications.messages import Kind, Message, SmsStatus
from portal.notifications.texts import code_text


def queue_code(phone: str, code: str) -> None:
    now = clock.now()
    db.session.add(
        Message(
            kind=Kind.CODE,
            phone_number=phone,
            code_text=code_text(code),
            stale_at=now + CODE_LIFETIME,
            created_at=now,
        )
    )


def queue_invitations(changes: Sequence[InvitationChanged]) -> None:
    rows = [
        {
            "kind": Kind.INVITATION,
            "phone_number": change.phone_number,
            "invitation_id": change.id,
            "stale_at": change.expires_at,
            "created_at": clock.now(),
        }
        for change in changes
        if change.status is Status.PENDING
    ]
    if rows:
        db.session.execute(insert(Message).on_conflict_do_nothing(), rows)


def queue_from_log() -> bool:
    def handle(events: Sequence[Event]) -> None:
        ours = [event for event in events if event.type == InvitationChanged.event_type]
        with transaction():
            queue_invitations([InvitationChanged.model_validate(event.payload) for event in ours])

    return read_next_batch("notifications", handle)


def sms_statuses(invitation_ids: Sequence[UUID]) -> dict[UUID, SmsStatus]:
    query = select(Message.invitation_id, Message.status).where(
        Message.invitation_id.in_(invitation_ids), Message.kind == Kind.INVITATION
    )
    return {id_: status for id_, status in db.session.execute(query) if id_}
