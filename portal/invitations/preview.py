"""What inviting would do, without doing it."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from portal.companies.access import Access, Actor, authorize
from portal.companies.models import Permission, Role
from portal.companies.queries import phones_of_members
from portal.companies.roles import grantable_by_invitation
from portal.invitations.errors import DuplicateInvitation
from portal.invitations.inviting import InviteRequest, pending_in, seat_of


class Verdict(enum.StrEnum):
    NEW = "New"
    REPEATED = "Repeated"
    ALREADY_INVITED = "AlreadyInvited"
    ALREADY_MEMBER = "AlreadyMember"
    INVALID = "Invalid"


@dataclass(frozen=True)
class Forecast:
    verdict: Verdict
    existing_id: UUID | None = None  # the invitation that is in the way


@dataclass(frozen=True)
class InvitePreview:
    request: InviteRequest
    role: Role
    is_member: bool


def preview_invite(actor: Actor, fields: object) -> InvitePreview:
    """Refuses what `invite` would refuse."""
    access = authorize(actor, Permission.MANAGE_USERS)
    request = InviteRequest.read(fields)
    access.company.require_open_to_agents()
    role = grantable_by_invitation(access, request.target_role_id)
    (outlook,) = forecast(access, [request.phone_number], role)
    if outlook.existing_id:
        raise DuplicateInvitation(outlook.existing_id)
    return InvitePreview(request, role, outlook.verdict is Verdict.ALREADY_MEMBER)


def forecast(access: Access, phones: Sequence[str], role: Role) -> list[Forecast]:
    rivals = pending_in(access.company.id, {(phone, role.id) for phone in phones})
    invited = {seat_of(rival): rival.id for rival in rivals if rival.is_live}
    members = phones_of_members(access, phones)
    seen: set[str] = set()
    forecasts = []
    for phone in phones:
        if phone in seen:
            forecasts.append(Forecast(Verdict.REPEATED))
        elif existing_id := invited.get((phone, role.id)):
            forecasts.append(Forecast(Verdict.ALREADY_INVITED, existing_id))
        else:
            forecasts.append(Forecast(Verdict.ALREADY_MEMBER if phone in members else Verdict.NEW))
        seen.add(phone)
    return forecasts
