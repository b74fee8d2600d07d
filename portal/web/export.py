"""The current list of invitations as a file."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from flask import Response, stream_with_context

from portal.companies.models import Permission
from portal.core import clock
from portal.core.database import transaction
from portal.core.i18n import gettext
from portal.core.paging import MAX_PAGE_SIZE
from portal.core.phones import is_erased
from portal.invitations.links import link_to
from portal.invitations.queries import InvitationFilter, InvitationView, list_invitations
from portal.rosters.writing import Cell, PhoneCell, as_csv, as_xlsx
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.list_filters import Wanted, wanted_invitations
from portal.web.wording import status_name

bp = company_blueprint("export", "", Permission.MANAGE_USERS)

_FORMATS = {
    "csv": (as_csv, "text/csv"),
    "xlsx": (as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


@bp.get("/invitations.<any(csv, xlsx):extension>")
def download(extension: str) -> Response:
    wanted = wanted_invitations()
    InvitationFilter.read(wanted.fields)  # once the file has begun, it is too late to refuse
    write, mimetype = _FORMATS[extension]
    header = [
        gettext("Name"),
        gettext("Phone"),
        gettext("Status"),
        gettext("Role"),
        gettext("Invited by"),
        gettext("Sent"),
        gettext("Answer by"),
        gettext("Link"),
    ]
    today = clock.now().astimezone(current_access().company.zone)
    filename = f"invitations-{today:%Y-%m-%d}.{extension}"
    return Response(
        stream_with_context(write(header, _rows(wanted))),
        mimetype=mimetype,
        headers={"Content-Disposition": f"attachment; filename={filename}"},
    )


def _rows(wanted: Wanted) -> Iterator[list[Cell]]:
    """A page to a transaction, so that a slow download holds no connection."""
    zone, cursor = current_access().company.zone, None
    while True:
        with transaction():
            fields = {**wanted.fields, "cursor": cursor, "limit": MAX_PAGE_SIZE}
            page = list_invitations(current_actor(), fields, wanted.also)
        yield from (_cells(view, zone) for view in page.items)
        if not (cursor := page.next_cursor):
            return


def _cells(view: InvitationView, zone: ZoneInfo) -> list[Cell]:
    invitation = view.invitation
    return [
        view.name,
        None if is_erased(invitation.phone_number) else PhoneCell(invitation.phone_number),
        status_name(invitation.current_status),
        view.role.title,
        view.key_name or view.inviter_name_in_team,
        invitation.created_at.astimezone(zone),
        invitation.expires_at.astimezone(zone),
        link_to(invitation.id) if invitation.is_live else None,
    ]
