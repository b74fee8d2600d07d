"""What operators did. A trigger refuses any edit, so no whole phone may enter it."""

import enum
import re
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.operators import Operator, OperatorKey
from portal.core import clock
from portal.core.db.session import Model, db, references
from portal.core.phones import digits_of

_LONG_NUMBER = re.compile(r"\+?\d(?:\W{0,3}\d){9,}")


class OperatorAction(enum.StrEnum):
    OPERATOR_ADDED = "OperatorAdded"
    OPERATOR_REMOVED = "OperatorRemoved"
    PASSKEYS_RESET = "PasskeysReset"
    KEY_CREATED = "KeyCreated"
    KEY_REVOKED = "KeyRevoked"
    TEST_SMS_SENT = "TestSmsSent"
    DOCUMENT_PUBLISHED = "PolicyPublished"
    DOCUMENT_RETIRED = "PolicyRetired"

    COMPANY_CREATED = "CompanyCreated"
    OWNER_ADDED = "OwnerAdded"
    VERIFIED = "Verified"
    UNVERIFIED = "Unverified"
    REQUEST_REFUSED = "RequestRefused"
    NAME_APPROVED = "NameApproved"
    NAME_REFUSED = "NameRefused"
    QUOTA_SET = "QuotaSet"
    SUSPENDED = "Suspended"
    ACTIVATED = "Activated"
    CLOSED = "Closed"
    REPORTS_REVIEWED = "ReportsReviewed"
    ROLE_CREATED = "RoleCreated"
    ROLE_ARCHIVED = "RoleArchived"

    USER_CREATED = "UserCreated"
    PERSON_LOOKED_UP = "PersonLookedUp"
    LINK_ISSUED = "LinkIssued"
    TOKEN_ISSUED = "TokenIssued"
    PHONE_SET = "PhoneSet"
    MERGED = "Merged"
    RECOVERY_REFUSED = "RecoveryRefused"
    ERASED = "Erased"
    IMPORTED = "Imported"


class LogEntry(Model):
    __tablename__ = "operator_log"
    __table_args__ = (
        Index(None, "created_at", "id"),
        Index(None, "company_id", "created_at", "id"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    action: Mapped[OperatorAction] = mapped_column("deed")
    # With neither of these two, it was a command.
    operator_id: Mapped[UUID | None] = mapped_column(references("users"))
    key_name: Mapped[str | None]
    company_id: Mapped[UUID | None]
    user_id: Mapped[UUID | None] = mapped_column(references("users"))
    detail: Mapped[str | None]
    reason: Mapped[str | None]
    created_at: Mapped[datetime]


def log_action(
    by: Operator,
    action: OperatorAction,
    *,
    company_id: UUID | None = None,
    user_id: UUID | None = None,
    detail: str | None = None,
    reason: str | None = None,
) -> None:
    db.session.add(
        LogEntry(
            action=action,
            operator_id=by.user_id,
            key_name=db.session.get_one(OperatorKey, by.key_id).name if by.key_id else None,
            company_id=company_id,
            user_id=user_id,
            detail=_masked(detail),
            reason=_masked(reason),
            created_at=clock.now(),
        )
    )


def _masked(text: str | None) -> str | None:
    """Masks any ten digits in a row, however punctuated, as the log cannot be edited later."""
    return text and _LONG_NUMBER.sub(lambda found: f"***{digits_of(found[0])[-4:]}", text)
