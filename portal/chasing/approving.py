"""Approving requests to join, with all that a manager should hear of each before it counts."""

import hashlib
from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from portal.chasing.warnings import holders_in_doubt, warnings_about
from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.models import Permission
from portal.companies.offices import office_names
from portal.core.errors import Refusal
from portal.core.i18n import gettext
from portal.invitations.errors import AlreadyMember
from portal.invitations.reading.queries import visible_views
from portal.joining import deciding
from portal.joining.models import JoinRequest


class Approval(NamedTuple):
    request_id: UUID
    name: str | None
    phone_number: str
    passed_over: Refusal | None  # why no invitation waits for them
    remark: str | None  # what the manager must agree to
    is_in_doubt: bool = False  # the number was a former member's, of another name
    former_name: str | None = None


def approve_with_remarks(
    actor: Actor, request_ids: Collection[UUID], new_people: Collection[UUID]
) -> list[Approval]:
    """Approves them, oldest first. The caller rolls back unless the remarks were agreed to."""
    access = authorize(actor, Permission.MANAGE_USERS)
    requests = deciding.requests_among(access, request_ids)
    warnings = warnings_about(access, [request.phone_number for request in requests])
    in_doubt = holders_in_doubt(
        access, {request.phone_number: request.name for request in requests}
    )
    results = deciding.approve(actor, [request.id for request in requests], new_people)
    views = visible_views(access, [r.invitation_id for r in requests if r.invitation_id])
    offices = office_names(access)

    def approval(request: JoinRequest) -> Approval:
        who, result = (request.id, request.name, request.phone_number), results[request.id]
        if isinstance(result, Refusal):
            return Approval(*who, result, None)
        if request.invitation_id is None:
            return Approval(*who, AlreadyMember(), None)
        remarks = [warning.words] if (warning := warnings.get(request.phone_number)) else []
        if (office_id := views[request.invitation_id].invitation.office_id) != request.office_id:
            office = offices[office_id] if office_id else gettext("No office")
            remarks.append(
                gettext(
                    "Already invited, and will join under that invitation: %(office)s",
                    office=office,
                )
            )
        return Approval(
            *who,
            None,
            ". ".join(remarks) or None,
            request.phone_number in in_doubt,
            in_doubt.get(request.phone_number),
        )

    return [approval(request) for request in requests]


def digest_of(approvals: list[Approval]) -> str:
    said = [
        (each.request_id, each.passed_over is None, each.remark, each.is_in_doubt)
        for each in approvals
    ]
    return hashlib.blake2s(repr(said).encode(), digest_size=12).hexdigest()
