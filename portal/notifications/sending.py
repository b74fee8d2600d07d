"""Takes messages from the queue to the provider."""

import structlog
from sqlalchemy import select

from portal.core import clock
from portal.core.database import db, transaction
from portal.core.phones import mask_phone
from portal.invitations.links import link_to
from portal.invitations.queries import find_invitation
from portal.notifications.messages import Kind, Message, SmsStatus
from portal.notifications.providers.file import FileProvider
from portal.notifications.texts import invitation_text
from portal.settings import current_settings

log = structlog.get_logger()


def send_next() -> bool:
    """Says whether the queue held anything.

    The message is Unknown while the provider has it, so a crash cannot make it go twice.
    """
    with transaction():
        message = _next_in_queue(Kind.CODE) or _next_in_queue(Kind.INVITATION)
        if message is None:
            return False
        text = _text_if_still_wanted(message)
        message.status = SmsStatus.UNKNOWN if text else SmsStatus.CANCELLED
        message.code_text = None
    if text:
        FileProvider(current_settings().data_dir).send(message.phone_number, text)
        with transaction():
            db.session.add(message)
            message.status, message.sent_at = SmsStatus.SENT, clock.now()
        log.info(
            "sms.sent",
            kind=message.kind,
            invitation_id=message.invitation_id,
            phone=mask_phone(message.phone_number),
        )
    return True


def _next_in_queue(kind: Kind) -> Message | None:
    return db.session.scalar(
        select(Message)
        .where(Message.status == SmsStatus.QUEUED, Message.kind == kind)
        .order_by(Message.created_at)
        .limit(1)
        .with_for_update(skip_locked=True)
    )


def _text_if_still_wanted(message: Message) -> str | None:
    if clock.now() >= message.stale_at:
        return None
    if message.invitation_id is None:
        return message.code_text
    view = find_invitation(message.invitation_id)
    if view and view.invitation.is_live and view.company.is_active:
        return invitation_text(view.company.name, link_to(view.invitation.id))
    return None
