"""The filters in a list's URL, which its export and "select all" share, and their choices."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from flask import g, request
from sqlalchemy import ColumnElement

from portal.companies.api_keys import ApiKey
from portal.companies.offices import NO_OFFICE, office_names
from portal.companies.roles.definitions import roles_of_company
from portal.core.db.session import any_transaction
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.invitations.reading.recruiters import Recruiter, all_recruiters, recruiters_by_id
from portal.lists.sent import came_from
from portal.sms.progress import Progress, stopped_at
from portal.sms.queries import not_delivered
from portal.web.shared.company_guard import current_access, current_actor
from portal.web.shared.forms import query_fields
from portal.web.shared.jinja_setup import key_in_words, name_or_phone

NOT_DELIVERED_TAB = "NotDelivered"
NARROWING = (
    "officeId",
    "targetRoleId",
    "recruiterId",
    "source",
    "from",
    "to",
    "datedBy",
    "progress",
    "listId",
)

Options = list[tuple[UUID, str]]


class Wanted(NamedTuple):
    fields: dict[str, str | None]
    also: list[ColumnElement[bool]]


def invitation_filters() -> dict[str, str | None]:
    """Reads them from the address. `datedBy` only says what the days mean, and goes with them."""
    filters = query_fields("status", "q", *NARROWING, "cursor")
    if filters["datedBy"] == "Creation" or not (filters["from"] or filters["to"]):
        filters["datedBy"] = None
    return filters


def wanted_invitations() -> Wanted:
    fields, also = invitation_filters(), list[ColumnElement[bool]]()
    if fields["status"] == NOT_DELIVERED_TAB:
        fields["status"] = None
        also.append(not_delivered(current_actor().company_id))
    if step := fields.pop("progress"):
        if step not in list(Progress):
            raise InvalidInput.at("progress", gettext("Not a valid value"))
        also.append(stopped_at(Progress(step), current_actor().company_id))
    if fields.pop("listId"):
        if not (list_id := request.args.get("listId", type=UUID)):
            raise InvalidInput.at("listId", gettext("Not a valid value"))
        also.append(came_from(current_access(), list_id))
    return Wanted(fields, also)


def member_filters() -> dict[str, str | None]:
    filters = query_fields("status", "q", "officeId", "roleId", "cursor")
    return filters | {"status": "Ended" if filters["status"] == "Ended" else None}


def offices() -> dict[UUID, str]:
    """The names of those that the reader sees, archived ones too. Read once for a page."""
    if "offices" not in g:
        with any_transaction():
            g.offices = office_names(current_access())
    names: dict[UUID, str] = g.offices
    return names


def open_offices() -> Options:
    open_ids = current_access().open_office_ids
    return [(id_, name) for id_, name in offices().items() if id_ in open_ids] if open_ids else []


def office_options() -> Options:
    """Gives a filter's choices: none with no open office, unless the address names a past one."""
    if not (current_access().company.office_ids or request.args.get("officeId")):
        return []
    none = [] if current_access().is_limited else [(NO_OFFICE, gettext("No office"))]
    return [*offices().items(), *none]


def role_options() -> Options:
    return [(role.id, role.title) for role in roles_of_company(current_actor().company_id)]


def recruiter_options() -> Options:
    return sorted(_named(all_recruiters(current_access())).items(), key=lambda option: option[1])


def recruiter_names(ids: Collection[UUID]) -> dict[UUID, str]:
    return _named(recruiters_by_id(current_access(), ids))


def _named(recruiters: dict[UUID, Recruiter]) -> dict[UUID, str]:
    return {
        id_: key_in_words(who.name, is_a_hook=who.is_a_hook)
        if isinstance(who, ApiKey)
        else name_or_phone(*who)
        for id_, who in recruiters.items()
    }
