"""The current list of invitations, or of members, as a file."""

from collections.abc import Sequence
from uuid import UUID

from flask import Response

from portal.companies import members
from portal.companies.models import Permission
from portal.core.i18n import gettext
from portal.invitations.links import link_to
from portal.invitations.queries import InvitationFilter, InvitationView, list_invitations
from portal.notifications.queries import deliveries
from portal.rosters.writing import Cell
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.downloads import local, page_by_page, phone_cell, table_file
from portal.web.hiring_wording import word
from portal.web.list_filters import member_filters, offices, wanted_invitations
from portal.web.wording import sms_status, status_name

bp = company_blueprint("export", "", Permission.MANAGE_USERS)


@bp.get("/invitations.<any(csv, xlsx):extension>")
def download(extension: str) -> Response:
    wanted = wanted_invitations()
    InvitationFilter.read(wanted.fields)  # once the file has begun, it is too late to refuse
    header = [
        gettext("Name"),
        gettext("Phone"),
        gettext("Status"),
        gettext("Role"),
        gettext("Invited by"),
        gettext("Sent"),
        gettext("Answer by"),
        gettext("Link"),
        gettext("Answered"),
        "SMS",
        *_office_heading(),
    ]
    rows = page_by_page(
        lambda paging: list_invitations(current_actor(), {**wanted.fields, **paging}, wanted.also),
        _invitation_rows,
    )
    return table_file("invitations", extension, header, rows)


@bp.get("/team.<any(csv, xlsx):extension>")
def team(extension: str) -> Response:
    filters = member_filters()
    members.MemberFilter.read(filters)
    header = [
        gettext("Name"),
        gettext("Phone"),
        gettext("Roles"),
        gettext("Joined"),
        gettext("Id in your system"),
        *_office_heading(),
        *([gettext("Left on"), gettext("Reason")] if filters["status"] else []),
    ]
    rows = page_by_page(
        lambda paging: members.list_members(current_actor(), {**filters, **paging}), _member_rows
    )
    return table_file("team", extension, header, rows)


def _invitation_rows(views: Sequence[InvitationView]) -> list[list[Cell]]:
    sms = deliveries([view.invitation.id for view in views])
    return [
        [
            view.name,
            phone_cell(invitation.phone_number),
            status_name(invitation.current_status),
            view.role.title,
            view.key_name or view.inviter_name_in_team,
            local(invitation.created_at),
            local(invitation.expires_at),
            link_to(invitation.id) if invitation.is_live else None,
            local(invitation.accepted_at or invitation.declined_at),
            sms_status(status) if (status := sms[invitation.id].status) else None,
            *_office_cell(invitation.office_id),
        ]
        for view in views
        for invitation in [view.invitation]
    ]


def _member_rows(people: Sequence[members.Member]) -> list[list[Cell]]:
    last_roles, rows = members.last_roles(people), list[list[Cell]]()
    for member in people:
        membership = member.membership
        roles = member.access.roles or last_roles.get(membership.user_id, ())
        why = membership.end_reason or (
            membership.end_cause and word(membership.end_cause, "ending")
        )
        rows.append(
            [
                member.name,
                phone_cell(member.phone_number),
                ", ".join(role.title for role in roles),
                local(membership.joined_at),
                membership.external_id,
                *_office_cell(membership.office_id),
                *([local(membership.ended_at), why] if membership.ended_at else []),
            ]
        )
    return rows


def _office_heading() -> list[str]:
    return [gettext("Office")] if current_access().company.office_ids else []


def _office_cell(office_id: UUID | None) -> list[Cell]:
    return [offices().get(office_id) if office_id else None for _ in _office_heading()]
