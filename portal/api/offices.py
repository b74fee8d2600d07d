"""A company's offices."""

from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.api.credentials import caller_in_company
from portal.api.documents import PageOf
from portal.api.inputs import json_body
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.companies import offices
from portal.companies.access_checks import authorize
from portal.companies.api_keys import Scope
from portal.companies.models import Office, Permission
from portal.companies.offices import OfficeNotFound, OfficeRequest
from portal.core.db.session import transaction
from portal.core.documents import Document
from portal.team.offices import OfficeNotEmpty, archive_office

bp = Blueprint("offices", __name__, url_prefix="/companies/my/offices")


class OfficeDocument(Document):
    office_id: UUID
    name: str

    @classmethod
    def of(cls, office: Office) -> "OfficeDocument":
        return cls(office_id=office.id, name=office.name)


@bp.get("")
@opened_to(*Scope, member_key=True)
@described("List offices", gives=PageOf[OfficeDocument])
def index() -> ResponseReturnValue:
    """By name, all on one page."""
    with transaction():
        found = offices.offices_of(authorize(caller_in_company(), Permission.READ_USERS))
    return PageOf[OfficeDocument](items=map(OfficeDocument.of, found), next_cursor=None).as_json()


@bp.post("")
@described("Open an office", status=201, body=OfficeRequest, gives=OfficeDocument)
def create() -> ResponseReturnValue:
    """Not for a manager who is limited to some offices."""
    with transaction():
        office = offices.open_office(caller_in_company(), json_body())
    return OfficeDocument.of(office).as_json(), 201


@bp.put("/<id:office_id>")
@described("Rename an office", body=OfficeRequest, gives=OfficeDocument, refusals=[OfficeNotFound])
def rename(office_id: UUID) -> ResponseReturnValue:
    with transaction():
        office = offices.rename_office(caller_in_company(), office_id, json_body())
    return OfficeDocument.of(office).as_json()


@bp.delete("/<id:office_id>")
@described("Archive an office", status=204, refusals=[OfficeNotFound, OfficeNotEmpty])
def archive(office_id: UUID) -> ResponseReturnValue:
    """Only an empty one. Its past stays in lists and reports."""
    with transaction():
        archive_office(caller_in_company(), office_id)
    return "", 204
