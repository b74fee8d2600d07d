"""What the API says of documents, questions and receipts."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, Self
from uuid import UUID

from pydantic import Field

from portal.accounts.sessions import Proof
from portal.companies.models import CompanyInfo
from portal.core.documents import Document
from portal.paperwork.models import DocumentKind, DocumentVersion
from portal.paperwork.queries import ReceiptView, versions_asked_by
from portal.paperwork.questions import QuestionType, questions_of_each


class VersionDocument(Document):
    document_id: UUID
    version_id: UUID
    title: str
    kind: DocumentKind
    text: str | None
    required: bool
    sha256: str
    url: str

    @classmethod
    def of(cls, version: DocumentVersion) -> Self:
        return cls.taken_from(version, version_id=version.id)


class QuestionDocument(Document):
    key: str
    label: str
    type: QuestionType
    required: bool
    options: list[str] | None = Field(None, exclude_if=lambda options: options is None)


class QuestionsDocument(Document):
    items: list[QuestionDocument]


class Asked(Document):
    """What a company asks of whoever joins it."""

    documents: list[VersionDocument]
    questions: list[QuestionDocument]


def asked_by_each(companies: Collection[CompanyInfo]) -> dict[UUID, dict[str, Any]]:
    """The fields of `Asked`, by company."""
    versions, questions = versions_asked_by(companies, with_text=True), questions_of_each(companies)
    return {
        company.id: {
            "documents": [VersionDocument.of(v) for v in versions if v.company_id == company.id],
            "questions": [
                QuestionDocument.taken_from(q)
                for q in questions
                if q.company_id == company.id and q.is_asked
            ],
        }
        for company in companies
    }


class ReceiptDocument(Document):
    receipt_id: UUID
    company_id: UUID | None
    document_id: UUID
    version_id: UUID
    title: str
    kind: DocumentKind
    sha256: str
    url: str
    accepted_at: datetime
    withdrawn_at: datetime | None
    proven_by: Proof | None

    @classmethod
    def of(cls, view: ReceiptView) -> Self:
        of_the_version = ("document_id", "title", "kind", "sha256", "url")
        given = {name: getattr(view.version, name) for name in of_the_version}
        return cls.taken_from(view.receipt, receipt_id=view.receipt.id, **given)
