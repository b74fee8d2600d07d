"""The current list of invitations, or of members, as a file."""

from collections.abc import Iterable, Mapping, Sequence
from uuid import UUID

from flask import Response

from portal.companies.api_keys import ApiKey
from portal.companies.members import queries
from portal.companies.models import Permission
from portal.companies.roles.definitions import role_titles
from portal.core.db.session import transaction
from portal.core.i18n import gettext
from portal.invitations.links import link_prefix, short_id
from portal.invitations.models import Status
from portal.invitations.reading.queries import lines_to_export
from portal.invitations.reading.recruiters import recruiters_by_id
from portal.invitations.reading.views import ExportedLine
from portal.lists.parsing.writing import Cell
from portal.paperwork.questions import Question, questions_of
from portal.sms.outcomes import SmsStatus
from portal.sms.queries import latest_sms_status
from portal.web.reports.wording import word
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.downloads import local, page_by_page, phone_cell, table_file
from portal.web.shared.list_filters import member_filters, offices, wanted_invitations
from portal.web.shared.wording import sms_status, status_name

bp = company_blueprint("export", "", Permission.READ_USERS)


@bp.get("/invitations.<any(csv, xlsx):extension>")
def download(extension: str) -> Response:
    wanted = wanted_invitations()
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
        lambda paging: lines_to_export(
            current_actor(), {**wanted.fields, **paging}, latest_sms_status(), *wanted.also
        ),
        _invitation_rows,
    )
    return table_file("invitations", extension, header, rows)


@bp.get("/team.<any(csv, xlsx):extension>")
def team(extension: str) -> Response:
    filters = member_filters()
    queries.MemberFilter.read(filters)
    with transaction():
        questions = questions_of(current_access().company)
    header = [
        gettext("Name"),
        gettext("Phone"),
        gettext("Roles"),
        gettext("Joined"),
        gettext("Id in your system"),
        *_office_heading(),
        *([gettext("Left on"), gettext("Reason")] if filters["status"] else []),
        gettext("E-mail"),
        *(question.label for question in questions),
    ]
    rows = page_by_page(
        lambda paging: queries.list_members(
            current_actor(), {**filters, **paging}, former_by_leaving=True
        ),
        lambda people: _member_rows(people, questions),
    )
    return table_file("team", extension, header, rows)


def _invitation_rows(lines: Sequence[ExportedLine]) -> list[list[Cell]]:
    """Words and names are looked up once for all the lines."""
    zone, prefix = current_access().company.zone, link_prefix()
    statuses = {status.value: status_name(status) for status in Status}
    sms_statuses = {status.value: sms_status(status) for status in SmsStatus}
    roles = _by_text(role_titles(_ids({line.role_id for line in lines})))
    recruiters = recruiters_by_id(current_access(), _ids({line.recruiter_id for line in lines}))
    senders = {
        str(id_): who.name if isinstance(who, ApiKey) else who[0] for id_, who in recruiters.items()
    }
    office_names = _by_text(offices())
    return [
        [
            line.name,
            phone_cell(line.phone_number),
            statuses[line.status],
            roles[line.role_id],
            senders.get(line.recruiter_id),
            line.created_at.astimezone(zone),
            line.expires_at.astimezone(zone),
            prefix + short_id(line.id_while_live) if line.id_while_live else None,
            line.answered_at and line.answered_at.astimezone(zone),
            line.sms_status and sms_statuses[line.sms_status],
            *([office_names.get(line.office_id)] if office_names else []),
        ]
        for line in lines
    ]


def _ids(texts: Iterable[str]) -> list[UUID]:
    return list(map(UUID, texts))


def _by_text(names: Mapping[UUID, str]) -> dict[str, str]:
    return {str(id_): name for id_, name in names.items()}


def _member_rows(
    people: Sequence[queries.Member], questions: Sequence[Question]
) -> list[list[Cell]]:
    last_roles, rows = queries.last_roles(people), list[list[Cell]]()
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
                membership.email,
                *((membership.answers or {}).get(question.key) for question in questions),
            ]
        )
    return rows


def _office_heading() -> list[str]:
    """Gives the column to a company that has ever had an office: old rows name archived ones."""
    return [gettext("Office")] if offices() else []


def _office_cell(office_id: UUID | None) -> list[Cell]:
    return [offices().get(office_id) if office_id else None for _ in _office_heading()]
