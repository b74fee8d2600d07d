"""What becomes of uploaded lists in clean-up, erasure and export."""

from sqlalchemy import ColumnElement, select

from portal.companies.models import Company, CompanyStatus
from portal.core.db.retention import MACHINERY, Table, older_than
from portal.lists.drafts import Draft
from portal.lists.erasure import erase_from_drafts
from portal.lists.saved_columns import ColumnMapping
from portal.lists.sent import KEPT_FOR, SentList


def _spent_drafts() -> ColumnElement[bool]:
    """Picks the drafts to delete. Soon, since one holds every column of its file, passports too."""
    is_old = older_than(Draft.updated_at, days=7)() & (Draft.sent >= Draft.to_send)
    closed = select(Company.id).where(Company.status == CompanyStatus.CLOSED)
    return is_old | Draft.company_id.in_(closed)


TABLES = [
    Table(
        Draft,
        spent=_spent_drafts,
        erase=erase_from_drafts,
        in_one_company=True,
        erase_first=True,
        not_exported="It is its uploader's alone",
    ),
    Table(SentList, spent=older_than(SentList.sent_at, days=KEPT_FOR.days), not_exported=MACHINERY),
    Table(ColumnMapping, spent=older_than(ColumnMapping.used_at, days=365), not_exported=MACHINERY),
]
