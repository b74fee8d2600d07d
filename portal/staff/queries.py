"""Reads about staff records, and the links that lead to them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal
from uuid import UUID

from sqlalchemy import ColumnElement, func, select

from portal.companies.access import Access
from portal.companies.members.staff_records import (
    IS_LISTED,
    IS_WAITING,
    StaffRecord,
    StaffStatus,
    staff_seen_by,
)
from portal.companies.models import Company
from portal.companies.offices import in_office
from portal.core.db.paging import Page, PageRequest, fetch_page
from portal.core.db.search import SearchText, is_this_id, matches
from portal.core.db.session import db, is_one_of
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.invitations.links import short_id
from portal.settings import current_settings

LINK_PATH = "/s"


class StaffRecordNotFound(Refusal):
    code = "IDENTITY_STAFF_RECORD_NOT_FOUND"
    status = 404
    message = N_("Staff record not found")


class StaffFilter(PageRequest):
    q: SearchText = ""
    status: Literal["Waiting", "Declined"] = "Waiting"
    office_id: UUID | None = None
    role_id: UUID | None = None


def staff_link(id_: UUID) -> str:
    """One person's, by their record's id, or everyone's, by the company's. It signs nobody in."""
    return f"{current_settings().base_url}{LINK_PATH}/{short_id(id_)}"


def list_records(access: Access, fields: object) -> Page[StaffRecord]:
    """Lists the latest to have started first."""
    wanted = StaffFilter.read(fields)
    query = select(StaffRecord).where(*_chosen(access, wanted), StaffRecord.status == wanted.status)
    return fetch_page(query, wanted, by=(StaffRecord.joined_at, StaffRecord.id), item=lambda r: r)


def count_records(access: Access, fields: object) -> dict[StaffStatus, int]:
    """Counts by status. A company that has never had one is not asked."""
    counts = dict.fromkeys(StaffStatus, 0)
    if access.company.has_staff_records:
        query = select(StaffRecord.status, func.count()).where(
            *_chosen(access, StaffFilter.read(fields))
        )
        counts |= dict(db.session.execute(query.group_by(StaffRecord.status)).all())
    return counts


def waiting_records(access: Access, *also: ColumnElement[bool]) -> Sequence[StaffRecord]:
    query = select(StaffRecord).where(staff_seen_by(access), IS_WAITING, *also)
    return db.session.scalars(query.order_by(StaffRecord.search_key, StaffRecord.id)).all()


def listed_with_phones(company_id: UUID, phones: Collection[str]) -> dict[str, StaffRecord]:
    """In any office, since a company has one record for a phone."""
    query = select(StaffRecord).where(
        StaffRecord.company_id == company_id, IS_LISTED, is_one_of(StaffRecord.phone_number, phones)
    )
    found = db.session.scalars(query.execution_options(populate_existing=True))
    return {each.phone_number: each for each in found}


def records_waiting_for(phone: str, wanted: PageRequest) -> Page[tuple[StaffRecord, Company]]:
    """For the phone's own holder."""
    query = (
        select(StaffRecord, Company)
        .join(Company)
        .where(StaffRecord.phone_number == phone, IS_WAITING)
    )
    return fetch_page(
        query, wanted, by=(StaffRecord.created_at, StaffRecord.id), item=lambda *row: row
    )


def _chosen(access: Access, wanted: StaffFilter) -> Iterator[ColumnElement[bool]]:
    yield staff_seen_by(access)
    found = matches(wanted.q, StaffRecord.phone_number, [StaffRecord.search_key])
    yield found | is_this_id(wanted.q, StaffRecord.external_id)
    if wanted.office_id:
        yield in_office(StaffRecord.office_id, wanted.office_id)
    if wanted.role_id:
        yield StaffRecord.target_role_id == wanted.role_id
