"""The SMS queue's rows. They stay after sending, as the record of what became of each."""

import enum
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Index, String, literal_column, select
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import NOW, Model, db, references
from portal.sms.outcomes import Channel, Reason, SmsStatus

SCHEMA = {"schema": "notifications"}

_FINAL = 3
_PROGRESS = {SmsStatus.QUEUED: 0, SmsStatus.UNKNOWN: 1, SmsStatus.SENT: 2}


class MessageKind(enum.StrEnum):
    CODE = "Code"
    SIGN_UP = "SignUp"  # a code to a phone that no account or verified company vouches for
    INVITATION = "Invitation"
    RESEND = "Resend"
    REMINDER = "Reminder"
    STAFF = "Staff"  # asks someone to confirm their staff record
    PAPERWORK = "Paperwork"
    RECOVERY = "Recovery"  # to the new number of someone who has lost their phone
    DIGEST = "Digest"  # these two go to a manager
    NOTICE = "Notice"


class Message(Model):
    __tablename__ = "sms_messages"
    __table_args__ = (
        Index(  # one first SMS however often the event arrives, and one reminder
            "ux_sms_messages_once",
            "invitation_id",
            "kind",
            unique=True,
            postgresql_where="kind IN ('Invitation', 'Reminder')",
        ),
        Index(
            "ix_sms_messages_queue",
            "company_id",
            "is_bulk",
            "due_at",
            postgresql_where="status = 'Queued'",
        ),
        Index("ix_sms_messages_check_at", "check_at", postgresql_where="check_at IS NOT NULL"),
        Index(
            "ix_sms_messages_troubled",
            "company_id",
            "stale_at",
            postgresql_where="status IN ('Failed', 'Unknown', 'Cancelled')",
        ),
        Index(
            "ix_sms_messages_arrived",
            *("company_id", "stale_at", "invitation_id"),
            postgresql_where="status = 'Delivered'",
        ),
        Index(  # with all that `latest_sms_status` reads
            "ix_sms_messages_invitation_id",
            *("invitation_id", "created_at"),
            postgresql_include=["kind", "status", "sent_at"],
        ),
        Index(None, "phone_number"),
        Index(None, "company_id", "status", "invitation_id"),
        Index(
            "ix_sms_messages_sent", "company_id", "sent_at", postgresql_where="sent_at IS NOT NULL"
        ),
        SCHEMA,
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    kind: Mapped[MessageKind]
    status: Mapped[SmsStatus] = mapped_column(default=SmsStatus.QUEUED)
    reason: Mapped[Reason | None]
    phone_number: Mapped[str] = mapped_column(String(32))
    company_id: Mapped[UUID | None]  # none for a code
    invitation_id: Mapped[UUID | None] = mapped_column(references("company_invitations"))
    # Of all but those about an invitation. It is wiped on leaving the queue.
    text: Mapped[str | None] = mapped_column("code_text")
    challenge: Mapped[bytes | None]  # of a code, so that the page waiting for it can find it
    code_hash: Mapped[bytes | None]  # so that a sign-in can say which way its code came
    traceparent: Mapped[str | None]
    created_at: Mapped[datetime]
    due_at: Mapped[datetime]
    stale_at: Mapped[datetime]
    daytime_only: Mapped[bool] = mapped_column(server_default="false")
    is_bulk: Mapped[bool] = mapped_column(server_default="true")  # goes after those sent by hand
    asked_from: Mapped[str | None]  # the address that asked for a code; wiped with the code

    # The rest is about its latest attempt. `attempts.py` keeps the earlier ones.
    attempts: Mapped[int] = mapped_column(default=0)
    channel: Mapped[Channel] = mapped_column(server_default=Channel.SMS.value)
    detail: Mapped[str | None]  # the provider's own word on it
    cost: Mapped[str | None]  # with its currency, where the provider tells
    # Set before the provider is called, and cleared only if the message certainly did not leave.
    # So a Queued message that has it is in mid-send, or its worker has died.
    sent_at: Mapped[datetime | None]
    parts: Mapped[int | None]  # as the provider bills it
    provider: Mapped[str | None]
    provider_id: Mapped[str | None]
    check_at: Mapped[datetime | None]  # when to look at it again: ask the provider, or give up
    settled_at: Mapped[datetime | None]

    @property
    def is_a_code(self) -> bool:
        return self.kind in {MessageKind.CODE, MessageKind.SIGN_UP}

    @property
    def is_waiting(self) -> bool:
        return self.status is SmsStatus.QUEUED and self.sent_at is None

    def advance(self, status: SmsStatus, reason: Reason | None, now: datetime) -> bool:
        """Moves the status, only forward, as reports come out of order. Says whether it moved."""
        if _PROGRESS.get(status, _FINAL) <= _PROGRESS.get(self.status, _FINAL):
            return False
        self.status, self.reason = status, reason
        self.text = self.asked_from = None
        if status not in _PROGRESS:
            self.settled_at, self.check_at = now, None
        return True

    def postpone(self, until: datetime, reason: Reason | None) -> None:
        """Puts the message back in the queue. Only for one that certainly has not left."""
        self.status, self.reason, self.due_at = SmsStatus.QUEUED, reason, until
        self.sent_at = self.check_at = None


# A literal, so that prepared statements can still use the partial index.
IS_QUEUED = Message.status == literal_column("'Queued'")
IS_WAITING = IS_QUEUED & Message.sent_at.is_(None)


def lock_waiting(which: ColumnElement[bool]) -> Sequence[Message]:
    """Locks waiting messages, skipping those a sender holds: it may be waiting for our locks."""
    waiting = select(Message).where(IS_WAITING, which)
    return db.session.scalars(waiting.with_for_update(skip_locked=True)).all()


def cancel_waiting(which: ColumnElement[bool], reason: Reason) -> None:
    """Cancels waiting messages now, so that the history does not promise them until due."""
    for message in lock_waiting(which):
        message.advance(SmsStatus.CANCELLED, reason, clock.now())


def is_current_in(company_id: UUID) -> ColumnElement[bool]:
    """True of every SMS about an invitation that still waits. It keeps the whole past out."""
    return (Message.company_id == company_id) & (Message.stale_at > NOW)
