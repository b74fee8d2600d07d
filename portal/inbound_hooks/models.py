"""An inbound hook, and each call that it has had."""

import enum
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import Index, String, Text
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import Mapped, mapped_column, relationship

from portal.companies.api_keys import ApiKey
from portal.core.db.session import Model, references

KEPT_FOR_DAYS = 30


class Hook(Model):
    """It invites with a company's key, which has its name, its secret and its end."""

    __tablename__ = "inbound_hooks"

    id: Mapped[UUID] = mapped_column(references("api_keys"), primary_key=True)
    company_id: Mapped[UUID] = mapped_column(references("companies"), index=True)
    target_role_id: Mapped[UUID] = mapped_column(references("role_definitions"))
    office_id: Mapped[UUID | None] = mapped_column(references("offices"))
    invites_per_day: Mapped[int]
    field_names: Mapped[dict[str, str]] = mapped_column(JSONB)  # the sender's, by ours

    key: Mapped[ApiKey] = relationship(lazy="joined", innerjoin=True)


class Outcome(enum.StrEnum):
    INVITED = "Invited"
    REPEAT = "Repeat"
    DUPLICATE = "Duplicate"  # they were invited in another way
    MEMBER = "Member"
    WAITING = "Waiting"
    PASSED_OVER = "PassedOver"  # by a manager
    NO_PHONE = "NoPhone"
    GARBLED = "Garbled"  # its fields could not be read
    TEST = "Test"


class WhyWaiting(enum.StrEnum):
    FOREIGN = "Foreign"
    WARNED = "Warned"
    REVOKED = "Revoked"
    PASSED_OVER = "PassedOver"
    BAD_PHONE = "BadPhone"
    LIMIT = "Limit"
    TERMS = "Terms"  # the hook's role or office can no longer be given
    READ_LATE = "ReadLate"  # its phone's field was chosen only afterwards


class HookCall(Model):
    __tablename__ = "inbound_calls"
    __table_args__ = (Index(None, "hook_id", "created_at"), Index(None, "company_id", "outcome"))

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    hook_id: Mapped[UUID] = mapped_column(references("inbound_hooks"))
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    fields: Mapped[dict[str, str]] = mapped_column(JSONB)  # as sent
    phones: Mapped[list[str]] = mapped_column(ARRAY(Text))  # in any field, for erasure to find
    phone_number: Mapped[str | None] = mapped_column(String(32), index=True)
    name: Mapped[str | None]
    external_id: Mapped[str | None]
    outcome: Mapped[Outcome]
    why_waiting: Mapped[WhyWaiting | None]
    invitation_id: Mapped[UUID | None] = mapped_column(references("company_invitations"))
    created_at: Mapped[datetime]
