"""A document's versions, and the receipts for them. A company has them, and so does the portal."""

import enum
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Index, String
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.sessions import Proof
from portal.core.db.session import Model, references
from portal.settings import current_settings

LINK_PATH = "/documents"


class DocumentKind(enum.StrEnum):
    CONSENT = "Consent"  # which its giver may withdraw
    AGREEMENT = "Agreement"


class DocumentVersion(Model):
    """A draft until it is published. After that, only `ended_at` is ever set."""

    __tablename__ = "document_versions"
    __table_args__ = (
        Index(
            "ux_document_versions_current",
            "document_id",
            unique=True,
            postgresql_where="published_at IS NOT NULL AND ended_at IS NULL",
        ),
        Index(None, "company_id", "created_at"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    document_id: Mapped[UUID]
    company_id: Mapped[UUID | None] = mapped_column(references("companies"))  # none: the portal's
    number: Mapped[int]  # 1, 2, 3 within its document
    title: Mapped[str]
    kind: Mapped[DocumentKind]
    required: Mapped[bool]
    text: Mapped[str | None] = mapped_column(deferred=True)
    pdf: Mapped[bytes | None] = mapped_column(deferred=True)
    is_pdf: Mapped[bool]
    sha256: Mapped[str]
    created_at: Mapped[datetime]
    published_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]  # when it was replaced, or its document was retired

    @property
    def is_current(self) -> bool:
        return self.published_at is not None and self.ended_at is None

    @property
    def content(self) -> bytes:
        """The bytes that `sha256` is of."""
        return self.pdf or (self.text or "").encode()

    @property
    def file_name(self) -> str:
        return f"{self.id}.{'pdf' if self.is_pdf else 'txt'}"

    @property
    def url(self) -> str:
        return f"{current_settings().base_url}{LINK_PATH}/{self.id}"


IS_PUBLISHED = DocumentVersion.published_at.is_not(None)
IS_CURRENT = IS_PUBLISHED & DocumentVersion.ended_at.is_(None)


def published_by(company_id: UUID | None) -> ColumnElement[bool]:
    """Picks one company's versions or, for None, the portal's own."""
    return DocumentVersion.company_id == company_id


class Receipt(Model):
    """Proof that someone agreed to a version. Erasure leaves it with no person in it."""

    __tablename__ = "receipts"
    __table_args__ = (
        Index(None, "company_id", "accepted_at", "id"),
        Index(
            "ix_receipts_withdrawn",
            *("company_id", "withdrawn_at"),
            postgresql_where="withdrawn_at IS NOT NULL",
        ),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    version_id: Mapped[UUID] = mapped_column(references("document_versions"), index=True)
    company_id: Mapped[UUID | None] = mapped_column(references("companies"))
    accepted_at: Mapped[datetime]
    withdrawn_at: Mapped[datetime | None]
    proven_by: Mapped[Proof | None]  # none for a session from before proofs were recorded
    proven_at: Mapped[datetime | None]
    # The person, as they were at that moment.
    user_id: Mapped[UUID | None] = mapped_column(references("users"), index=True)
    name: Mapped[str | None]
    phone_number: Mapped[str | None] = mapped_column(String(32))
    address: Mapped[str | None]


STANDS = Receipt.withdrawn_at.is_(None)
