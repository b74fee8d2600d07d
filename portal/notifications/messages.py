"""The SMS queue's rows."""

import enum
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import Index, String
from sqlalchemy.orm import Mapped, mapped_column

from portal.core.database import Model, references


class Kind(enum.StrEnum):
    CODE = "Code"
    INVITATION = "Invitation"


class SmsStatus(enum.StrEnum):
    QUEUED = "Queued"
    SENT = "Sent"
    DELIVERED = "Delivered"
    FAILED = "Failed"
    UNKNOWN = "Unknown"
    CANCELLED = "Cancelled"


class Message(Model):
    __tablename__ = "sms_messages"
    __table_args__ = (
        Index(  # one SMS however often the event arrives
            "ux_sms_messages_first",
            "invitation_id",
            unique=True,
            postgresql_where="kind = 'Invitation'",
        ),
        Index("ix_sms_messages_queue", "kind", "created_at", postgresql_where="status = 'Queued'"),
        {"schema": "notifications"},
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    kind: Mapped[Kind]
    status: Mapped[SmsStatus] = mapped_column(default=SmsStatus.QUEUED)
    phone_number: Mapped[str] = mapped_column(String(32))
    invitation_id: Mapped[UUID | None] = mapped_column(references("company_invitations"))
    code_text: Mapped[str | None]  # wiped when the message leaves the queue
    stale_at: Mapped[datetime]
    created_at: Mapped[datetime]
    sent_at: Mapped[datetime | None]
