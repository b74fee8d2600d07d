"""What inviting would do, without doing it."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import ColumnElement, Row, select

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.members.history import Source
from portal.companies.models import Permission, RoleInfo
from portal.companies.queries import phones_of_members
from portal.companies.roles.definitions import get_role
from portal.core.db.session import db, is_one_of
from portal.invitations.corrections import latest_replacement, latest_seen
from portal.invitations.errors import AlreadyCorrected, DuplicateInvitation, NotPending
from portal.invitations.inviting.creating import InviteRequest, draft_of
from portal.invitations.inviting.quota import require_room
from portal.invitations.models import Invitation, Status, has_status
from portal.invitations.reading.filters import invitations_seen_by
from portal.invitations.reading.queries import get_visible_invitation


class Verdict(enum.StrEnum):
    NEW = "New"
    REPEATED = "Repeated"
    ALREADY_INVITED = "AlreadyInvited"
    ALREADY_MEMBER = "AlreadyMember"
    INVALID = "Invalid"


@dataclass(frozen=True)
class InvitePreview:
    request: InviteRequest
    role: RoleInfo
    is_member: bool
    draft: Invitation


def preview_invite(actor: Actor, fields: object, replacing: UUID | None) -> InvitePreview:
    """Refuses what `invite` would refuse, or `invite_instead`."""
    access = authorize(actor, Permission.MANAGE_USERS)
    if replacing:
        if get_visible_invitation(actor, replacing).invitation.accepted_at:
            raise NotPending
        if latest_replacement(replacing) != replacing:
            raise AlreadyCorrected(latest_seen(access, replacing))
    request = InviteRequest.read(fields)
    draft = draft_of(access, request, Source.FORM)
    role, phone = get_role(draft.target_role_id), request.phone_number
    for rival in seen_live_to(access, [phone]):
        if rival.target_role_id == role.id and rival.id != replacing:
            raise DuplicateInvitation(rival.id)
    require_room(access.company.id, 1)
    return InvitePreview(request, role, bool(phones_of_members(access, [phone])), draft)


def forecast(access: Access, phones: Sequence[str | None]) -> list[Verdict]:
    """A verdict for each phone of a list. None stands for a row that could not be read.

    A waiting invitation in any role counts, so that a list sent twice reaches nobody twice.
    """
    readable = list({phone for phone in phones if phone})
    known = dict.fromkeys(phones_of_members(access, readable), Verdict.ALREADY_MEMBER)
    for rival in seen_live_to(access, readable):
        known[rival.phone_number] = Verdict.ALREADY_INVITED
    verdicts = []
    for phone in phones:
        verdicts.append(known.get(phone, Verdict.NEW) if phone else Verdict.INVALID)
        if phone:
            known[phone] = Verdict.REPEATED
    return verdicts


def seen_live_to(access: Access, phones: Sequence[str]) -> Sequence[Row[UUID, str, UUID]]:
    return live_to(access.company.id, phones, invitations_seen_by(access))


def live_to(
    company_id: UUID, phones: Sequence[str], *also: ColumnElement[bool]
) -> Sequence[Row[UUID, str, UUID]]:
    query = select(Invitation.id, Invitation.phone_number, Invitation.target_role_id).where(
        Invitation.company_id == company_id,
        is_one_of(Invitation.phone_number, phones),
        has_status(Status.PENDING),
        *also,
    )
    return db.session.execute(query).all()
