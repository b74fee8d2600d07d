"""What becomes of documents, receipts and questions in clean-up, erasure and export."""

from sqlalchemy import ColumnElement, select, update

from portal.core.db.retention import (
    A_COMPANYS_OWN,
    ErasedPerson,
    Export,
    Table,
    older_than,
    rows_changed,
)
from portal.paperwork.models import IS_PUBLISHED, DocumentVersion, Receipt, published_by
from portal.paperwork.publishing import DRAFT_LASTS
from portal.paperwork.questions import Question


def _spent_drafts() -> ColumnElement[bool]:
    return ~IS_PUBLISHED & older_than(DocumentVersion.created_at, days=DRAFT_LASTS.days)()


def _erase_receipts(person: ErasedPerson) -> int:
    if person.user_id is None:
        return 0
    theirs = update(Receipt).where(
        Receipt.user_id == person.user_id, person.here(Receipt.company_id)
    )
    return rows_changed(theirs.values(user_id=None, name=None, phone_number=None, address=None))


_HASH = select(DocumentVersion.sha256).where(DocumentVersion.id == Receipt.version_id)

TABLES = [
    Table(
        DocumentVersion,
        spent=_spent_drafts,
        export=Export(
            "documents",
            "id document_id number title kind required is_pdf sha256 published_at ended_at",
            rows_of=lambda company_id: published_by(company_id) & IS_PUBLISHED,
        ),
    ),
    Table(
        Receipt,
        erase=_erase_receipts,
        in_one_company=True,
        export=Export(
            "receipts",
            "id version_id user_id name phone_number address proven_by proven_at accepted_at "
            "withdrawn_at",
            "accepted_at id",
            (_HASH.correlate(Receipt).label("sha256"),),
        ),
    ),
    Table(
        Question,
        not_erased=A_COMPANYS_OWN,
        export=Export("questions", "key label type required options place", "key"),
    ),
]
