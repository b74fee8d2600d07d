"""Reads about documents and receipts."""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, exists, func, or_, select
from sqlalchemy.orm import undefer

from portal.accounts.operators import Operator, authorize_operator
from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.errors import MemberNotFound
from portal.companies.models import Company, CompanyInfo, Membership
from portal.companies.queries import members_seen_by
from portal.core.db.paging import Page, PageRequest, fetch_page
from portal.core.db.session import db, is_one_of
from portal.paperwork.errors import DocumentNotFound, ReceiptNotFound
from portal.paperwork.models import (
    IS_CURRENT,
    IS_PUBLISHED,
    STANDS,
    DocumentVersion,
    Receipt,
    published_by,
)

WITH_CONTENT = (undefer(DocumentVersion.text), undefer(DocumentVersion.pdf))
IS_THE_MEMBERS = (Receipt.user_id == Membership.user_id) & (
    Receipt.company_id == Membership.company_id
)

_RECEIPTS = (
    select(Receipt, DocumentVersion, Company)
    .join_from(Receipt, DocumentVersion)
    .outerjoin(Company, Company.id == Receipt.company_id)
)


class ReceiptView(NamedTuple):
    receipt: Receipt
    version: DocumentVersion
    company: CompanyInfo | None  # none for the portal's own


def current_versions(
    *company_ids: UUID | None, with_text: bool = False
) -> Sequence[DocumentVersion]:
    """What these companies ask people to agree to now. None is the portal, which comes last."""
    query = select(DocumentVersion).where(or_(*map(published_by, company_ids)), IS_CURRENT)
    query = query.order_by(DocumentVersion.company_id.is_(None), DocumentVersion.kind.desc())
    query = query.order_by(DocumentVersion.title, DocumentVersion.id)
    return db.session.scalars(query.options(*WITH_CONTENT[:with_text])).all()


def versions_asked_by(
    companies: Collection[CompanyInfo], *, with_text: bool = False
) -> Sequence[DocumentVersion]:
    """Like `current_versions`, with no query for companies that have never had any."""
    ids = {company.id for company in companies if company.has_paperwork}
    return current_versions(*ids, with_text=with_text) if ids else []


def all_versions(company_id: UUID | None) -> list[tuple[DocumentVersion, int]]:
    """Every published version, the latest first, with how many of its receipts stand."""
    standing = select(func.count()).where(Receipt.version_id == DocumentVersion.id, STANDS)
    query = select(DocumentVersion, standing.scalar_subquery()).where(
        published_by(company_id), IS_PUBLISHED
    )
    return list(db.session.execute(query.order_by(DocumentVersion.published_at.desc())))


def read_version(
    version_id: UUID, reader_id: UUID | None
) -> tuple[DocumentVersion, Company | None]:
    """For anyone with the address. Once its company is suspended or closed, only for its people."""
    query = select(DocumentVersion, Company).outerjoin(Company).options(*WITH_CONTENT)
    found = db.session.execute(query.where(DocumentVersion.id == version_id, IS_PUBLISHED)).first()
    if found is None:
        raise DocumentNotFound
    version, company = found
    if company and not company.is_active:
        is_theirs = exists().where(
            Membership.company_id == company.id, Membership.user_id == reader_id
        )
        if not db.session.scalar(select(is_theirs)):
            raise DocumentNotFound
    return version, company


def agreed_among(user_id: UUID, versions: Collection[DocumentVersion]) -> set[UUID]:
    """The ids of those for which the person's receipt stands."""
    query = select(Receipt.version_id).where(
        Receipt.user_id == user_id, is_one_of(Receipt.version_id, [v.id for v in versions]), STANDS
    )
    return set(db.session.scalars(query)) if versions else set()


def own_receipts(user_id: UUID, fields: object) -> Page[ReceiptView]:
    return _page(Receipt.user_id == user_id, fields)


def own_receipt(user_id: UUID, receipt_id: UUID) -> ReceiptView:
    return _one(receipt_id, Receipt.user_id == user_id)


def members_receipts(access: Access, user_id: UUID, fields: object) -> Page[ReceiptView]:
    """Of a member, present or former: consent must be provable after they have left."""
    member = select(Membership.ended_at, User.merged_into_user_id).join(User)
    found = db.session.execute(member.where(members_seen_by(access), User.id == user_id)).first()
    if found is None:
        raise MemberNotFound
    (ended_at, merged_into), theirs = found, Receipt.user_id == user_id
    if ended_at and merged_into:  # their receipts have passed to the account that was kept
        theirs = (Receipt.user_id == merged_into) & (Receipt.accepted_at <= ended_at)
    return _page((Receipt.company_id == access.company.id) & theirs, fields)


def members_receipt(access: Access, receipt_id: UUID) -> ReceiptView:
    return _one(receipt_id, receipts_seen_by(access))


def receipts_seen_by(access: Access) -> ColumnElement[bool]:
    theirs = Receipt.company_id == access.company.id
    if not access.is_limited:
        return theirs
    return theirs & exists().where(IS_THE_MEMBERS, members_seen_by(access))


def portals_receipts(by: Operator, user_id: UUID) -> Sequence[ReceiptView]:
    authorize_operator(by)
    return _page(Receipt.company_id.is_(None) & (Receipt.user_id == user_id), {}).items


def portals_receipt(by: Operator, receipt_id: UUID) -> ReceiptView:
    authorize_operator(by)
    return _one(receipt_id, Receipt.company_id.is_(None))


def receipts_where(*which: ColumnElement[bool]) -> list[ReceiptView]:
    """Oldest first."""
    rows = db.session.execute(
        _RECEIPTS.where(*which).order_by(Receipt.accepted_at, DocumentVersion.number)
    )
    return [ReceiptView(*row) for row in rows]


def _page(which: ColumnElement[bool], fields: object) -> Page[ReceiptView]:
    order = (Receipt.accepted_at, Receipt.id)
    return fetch_page(_RECEIPTS.where(which), PageRequest.read(fields), by=order, item=ReceiptView)


def _one(receipt_id: UUID, which: ColumnElement[bool]) -> ReceiptView:
    for view in receipts_where(Receipt.id == receipt_id, which):
        return view
    raise ReceiptNotFound
