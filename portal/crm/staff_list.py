"""The CRM's employees as a list of existing staff, which then goes the way of an uploaded one."""

from collections import Counter
from uuid import UUID

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.members.staff_records import IS_LISTED, StaffRecord, lock_records
from portal.companies.offices import office_names
from portal.companies.queries import phones_of_members
from portal.core.db.session import is_one_of
from portal.core.i18n import N_, gettext
from portal.crm.connecting import Directory, lock_connection
from portal.crm.connector import CrmUser
from portal.crm.matching import note_staff_matches
from portal.crm.models import Connection
from portal.crm.proposals import free_users
from portal.lists.drafts import start_draft
from portal.lists.parsing.lines import Line
from portal.lists.parsing.tables.columns import Layout

_TITLES = (N_("Name"), N_("Phone"), N_("Office"), N_("E-mail"), N_("Start date"))
_LAYOUT = Layout(first_row=2, phone=1, names=(0,), office=2, email=3, started=4)


def draft_staff(actor: Actor, connection_id: UUID, directory: Directory) -> UUID:
    """Starts the list. Whoever is saved from it and confirms is matched with their user."""
    connection, access = lock_connection(actor, connection_id), authorize_owner(actor)
    staff = [user for user in directory.users if user.is_active and user.is_employee]
    offices = _offices_by_department(access, connection, directory)
    members = phones_of_members(access, [phone for user in staff for phone in user.phones])
    # People edit their own e-mail in the CRM, so it does not replace a member's.
    listed = (user._replace(email=None) if members & {*user.phones} else user for user in staff)
    rows = [list(map(gettext, _TITLES)), *(_row(user, offices) for user in listed)]
    lines = [Line(number, cells) for number, cells in enumerate(rows, 1)]
    draft_id = start_draft(actor, connection.host, lines, _LAYOUT, is_staff=True)
    matches = [
        {"phone_number": phone, "crm_user_id": user_id, "draft_id": draft_id}
        for phone, user_id in _newcomers(connection, staff).items()
        if phone not in members
    ]
    note_staff_matches(connection, matches)
    return draft_id


def _row(user: CrmUser, offices: dict[str, str]) -> list[str]:
    return [
        user.name,
        user.phones[0] if user.phones else "",
        next((offices[id_] for id_ in user.department_ids if id_ in offices), ""),
        user.email or "",
        user.started_on.isoformat() if user.started_on else "",
    ]


def _offices_by_department(
    access: Access, connection: Connection, directory: Directory
) -> dict[str, str]:
    """Its one matched office, or else its own name, for the list's page to match or make."""
    sharing = Counter(connection.departments.values())
    matched = {
        department: name
        for id_, name in office_names(access).items()
        if (department := connection.departments.get(str(id_))) and sharing[department] == 1
    }
    return {each.id: each.name for each in directory.departments if not each.is_root} | matched


def _newcomers(connection: Connection, staff: list[CrmUser]) -> dict[str, str]:
    """Free users by their own phone. Someone listed earlier is matched on the page of matches."""
    sharing = Counter(phone for user in staff for phone in user.phones)
    free = [user for user in free_users(connection, staff) if user.phones]
    by_phone = {user.phones[0]: user.id for user in free if sharing[user.phones[0]] == 1}
    theirs = (StaffRecord.company_id == connection.company_id) & IS_LISTED
    for listed in lock_records(theirs, is_one_of(StaffRecord.phone_number, by_phone)):
        del by_phone[listed.phone_number]
    return by_phone
