"""A company's staff records, and a person's own."""

from datetime import datetime
from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.accounts.users import AccountMismatch, get_user
from portal.api.credentials import caller_id, caller_in_company
from portal.api.documents import PageOf
from portal.api.inputs import json_body, own_reply, query_fields
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.api.paperwork.shapes import Asked, asked_by_each
from portal.companies.access_checks import authorize
from portal.companies.api_keys import Scope
from portal.companies.errors import COMPANY_REFUSALS
from portal.companies.members.staff_records import StaffStatus
from portal.companies.models import Permission
from portal.core.db.paging import PageRequest
from portal.core.db.session import transaction
from portal.core.documents import Document
from portal.core.errors import RateLimited, Refusal
from portal.core.request_limit import take_request_slot
from portal.invitations.inviting.batches import ItemRefused
from portal.paperwork.agreeing import ReplyRequest
from portal.paperwork.errors import DocumentsRequired
from portal.staff import answering, putting, queries
from portal.staff.answering import AlreadyAnswered
from portal.staff.planning import StaffResult
from portal.staff.queries import StaffRecordNotFound

bp = Blueprint("staff", __name__)

_OF_THE_COMPANY, _MINE = "/companies/my/staff-records", "/me/staff-records"


class ItemPut(Document):
    result: StaffResult
    staff_record_id: UUID | None


class StaffBatchResult(Document):
    items: list[ItemPut | ItemRefused]


class StaffRecordDocument(Document):
    staff_record_id: UUID
    phone_number: str
    name: str | None
    status: StaffStatus
    target_role_id: UUID
    office_id: UUID | None
    external_id: str | None
    email: str | None
    joined_at: datetime
    link: str


class OwnStaffRecordDocument(Asked):
    staff_record_id: UUID
    company_id: UUID
    company_name: str


@bp.post(_OF_THE_COMPANY)
@opened_to(Scope.WRITE_MEMBERS)
@described(
    "Put staff records",
    body=putting.StaffBatch,
    gives=StaffBatchResult,
    refusals=[*COMPANY_REFUSALS, RateLimited],
)
def put_records() -> ResponseReturnValue:
    """By phone. It makes no account and sends no SMS. A member is updated, but never in role."""
    with transaction():
        outcomes = putting.put_staff(caller_in_company(), json_body())
    items = (
        ItemRefused.of(each) if isinstance(each, Refusal) else ItemPut(**each._asdict())
        for each in outcomes
    )
    return StaffBatchResult(items=items).as_json()


@bp.get(_OF_THE_COMPANY)
@opened_to(Scope.READ_MEMBERS, member_key=True)
@described("List staff records", query=queries.StaffFilter, gives=PageOf[StaffRecordDocument])
def list_records() -> ResponseReturnValue:
    """Those that wait, unless `status` says otherwise. Whoever has confirmed is a member."""
    with transaction():
        page = queries.list_records(
            authorize(caller_in_company(), Permission.READ_USERS), query_fields()
        )
    items = (
        StaffRecordDocument.taken_from(
            each, staff_record_id=each.id, link=queries.staff_link(each.id)
        )
        for each in page.items
    )
    return PageOf[StaffRecordDocument](items=items, next_cursor=page.next_cursor).as_json()


@bp.delete(f"{_OF_THE_COMPANY}/<id:record_id>")
@opened_to(Scope.WRITE_MEMBERS)
@described("Remove a staff record", status=204, refusals=[StaffRecordNotFound])
def remove_record(record_id: UUID) -> ResponseReturnValue:
    with transaction():
        if not putting.remove_records(caller_in_company(), [record_id]):
            raise StaffRecordNotFound
    return "", 204


@bp.get(_MINE)
@described("List my staff records", query=PageRequest, gives=PageOf[OwnStaffRecordDocument])
def list_mine() -> ResponseReturnValue:
    """Those that wait for my phone."""
    with transaction():
        page = queries.records_waiting_for(
            get_user(caller_id()).phone_number, PageRequest.read(query_fields())
        )
        asked = asked_by_each([company for _, company in page.items])
    items = (
        OwnStaffRecordDocument(
            staff_record_id=staff.id,
            company_id=company.id,
            company_name=company.name,
            **asked[company.id],
        )
        for staff, company in page.items
    )
    return PageOf[OwnStaffRecordDocument](items=items, next_cursor=page.next_cursor).as_json()


@bp.post(f"{_MINE}/<id:record_id>/confirm")
@opened_to(as_a_guest=True)
@described(
    "Confirm that I work there",
    body=ReplyRequest,
    gives=answering.StaffConfirmed,
    refusals=[
        StaffRecordNotFound,
        AlreadyAnswered,
        DocumentsRequired,
        AccountMismatch,
        *COMPANY_REFUSALS,
    ],
)
def confirm(record_id: UUID) -> ResponseReturnValue:
    """Opens the membership, with no invitation."""
    _wait_for_its_company(record_id)
    with transaction():
        return answering.confirm(caller_id(), record_id, own_reply()).as_json()


@bp.post(f"{_MINE}/<id:record_id>/decline")
@opened_to(as_a_guest=True)
@described(
    "Say that I do not work there",
    gives=answering.StaffAnswer,
    refusals=[StaffRecordNotFound, AlreadyAnswered],
)
def decline(record_id: UUID) -> ResponseReturnValue:
    _wait_for_its_company(record_id)
    with transaction():
        return answering.decline(caller_id(), record_id).as_json()


def _wait_for_its_company(record_id: UUID) -> None:
    with transaction():
        company_id = answering.company_of(record_id)
    if company_id:
        take_request_slot(company_id, caller_id=None)
