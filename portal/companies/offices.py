"""A company's offices. What a manager limited to some of them sees is decided by `Access`."""

from collections.abc import Iterable
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, bindparam, select, update
from sqlalchemy.orm import QueryableAttribute

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize, authorize_whole_company
from portal.companies.events import Cause, OfficeChanged
from portal.companies.locks import Lock
from portal.companies.models import CHANGE_MEMBERS, Company, Office
from portal.core import clock
from portal.core.db.session import db
from portal.core.documents import Name, Request
from portal.core.errors import Forbidden, InvalidInput, Refusal
from portal.core.events.log import Change, record
from portal.core.i18n import N_, gettext
from portal.core.text import search_key

MAX_OFFICES = 200
NO_OFFICE = UUID(int=0)  # for a filter

_OF_A_COMPANY = (
    select(Office).where(Office.company_id == bindparam("company")).execution_options(prepare=True)
)


class OfficeNotFound(Refusal):
    code = "IDENTITY_OFFICE_NOT_FOUND"
    status = 404
    message = N_("Office not found")


class OfficeRequest(Request):
    name: Name


def in_office(column: QueryableAttribute[UUID | None], office_id: UUID) -> ColumnElement[bool]:
    return column.is_(None) if office_id == NO_OFFICE else column == office_id


def office_for(access: Access, wanted: UUID | None) -> UUID | None:
    """Where this manager's invitation, link or move goes. It reads nothing."""
    if wanted is None and not access.is_limited:
        return None
    if wanted is None and len(access.open_office_ids) != 1:
        raise InvalidInput.at("officeId", gettext("Choose one of your offices"))
    if wanted and wanted not in access.open_office_ids:
        raise InvalidInput.at("officeId", OfficeNotFound().title)
    return wanted or access.open_office_ids[0]


def limit_for(
    access: Access, wanted: Iterable[UUID] | None, held: Iterable[UUID] = ()
) -> list[UUID] | None:
    """The offices to limit someone to. By default a limited manager passes on their own limit."""
    if wanted is None:
        return None if access.office_ids is None else sorted(access.office_ids)
    if not {*wanted} <= {*access.open_office_ids, *held}:
        raise InvalidInput.at("managesOfficeIds", OfficeNotFound().title)
    return sorted({*wanted})


def offices_of(access: Access, *, archived_too: bool = False) -> list[Office]:
    if not (access.company.office_ids or archived_too):
        return []
    found = db.session.scalars(_OF_A_COMPANY, {"company": access.company.id})
    seen = (o for o in found if access.reaches([o.id]) and (archived_too or not o.archived_at))
    return sorted(seen, key=lambda office: search_key(office.name))


def office_names(access: Access) -> dict[UUID, str]:
    return {office.id: office.name for office in offices_of(access, archived_too=True)}


def get_office(access: Access, office_id: UUID) -> Office:
    for office in offices_of(access):
        if office.id == office_id:
            return office
    raise OfficeNotFound


def open_office(actor: Actor, fields: object) -> Office:
    access = authorize_whole_company(actor, Lock.EXCLUSIVE)
    name = _free_name(fields, offices_of(access))
    if len(access.open_office_ids) >= MAX_OFFICES:
        raise InvalidInput.at(
            "name", gettext("A company can have %(limit)d offices", limit=MAX_OFFICES)
        )
    office = Office(id=uuid4(), company_id=actor.company_id, name=name, created_at=clock.now())
    db.session.add(office)
    _set_open(access, [*access.open_office_ids, office.id])
    _record(office, actor, Cause.OFFICE_OPENED)
    return office


def rename_office(actor: Actor, office_id: UUID, fields: object) -> Office:
    access, office = lock_office(actor, office_id)
    name = _free_name(fields, [other for other in offices_of(access) if other is not office])
    if name != office.name:
        office.name = name
        _record(office, actor, Cause.OFFICE_RENAMED)
    return office


def lock_office(actor: Actor, office_id: UUID) -> tuple[Access, Office]:
    """Locks an office to change it, which is for those who manage the whole company."""
    access = authorize(actor, CHANGE_MEMBERS, Lock.EXCLUSIVE)
    office = get_office(access, office_id)
    if access.is_limited:
        raise Forbidden
    return access, office


def mark_archived(access: Access, office: Office) -> None:
    """Archives an office that the caller has locked and found empty."""
    office.archived_at = clock.now()
    _set_open(access, [id_ for id_ in access.open_office_ids if id_ != office.id])
    _record(office, access.actor, Cause.OFFICE_ARCHIVED)


def _free_name(fields: object, others: list[Office]) -> str:
    name = OfficeRequest.read(fields).name
    if search_key(name) in {search_key(other.name) for other in others}:
        raise InvalidInput.at("name", gettext("Another office has this name"))
    return name


def _set_open(access: Access, office_ids: list[UUID]) -> None:
    own = update(Company).where(Company.id == access.company.id)
    db.session.execute(own.values(office_ids=office_ids))


def _record(office: Office, actor: Actor, cause: Cause) -> None:
    payload = OfficeChanged(company_id=office.company_id, name=office.name)
    record(Change(office.id, payload, actor.user_id, cause))
