"""Inviting again on an earlier invitation's terms, and who may be: for one, several or all."""

from collections.abc import Collection, Sequence
from uuid import UUID

from sqlalchemy import select

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.locks import Lock
from portal.companies.members.history import Source
from portal.companies.models import Permission
from portal.companies.queries import phones_of_members
from portal.core.db.session import db, is_one_of
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.core.phones import is_erased
from portal.invitations.corrections import (
    api_only_fields,
    invitations_to,
    latest_among,
)
from portal.invitations.errors import (
    AlreadyCorrected,
    AlreadyMember,
    DuplicateInvitation,
    NotPending,
)
from portal.invitations.inviting.creating import InviteRequest, invite_each
from portal.invitations.models import Invitation, Status
from portal.invitations.reading.filters import invitations_seen_by
from portal.sms.resending import SmsStopped
from portal.sms.stops import stops_by_phone


class PersonErased(NotPending):
    message = N_("This person's data has been erased")


class WasAMember(NotPending):
    message = N_("This person has been in the team. Invite them back from Former")


class AnsweredSince(NotPending):
    message = N_("A later invitation to this number was declined or revoked")


def why_not_again(access: Access, earlier: Sequence[Invitation]) -> dict[UUID, Refusal]:
    """The obstacle for each that has one. `SmsStopped` comes only where there is no other."""
    if not earlier:
        return {}
    phones = [each.phone_number for each in earlier]
    past = invitations_to(access, phones)
    latest, replaced = latest_among(past), {each.id: each.replaced_by_id for each in past}
    waiting = {(each.phone, each.role_id): each.id for each in past if each.is_live}
    accepts = sorted((each.accepted_at, each.phone) for each in past if each.accepted_at)
    accepted_at = {phone: at for at, phone in accepts}
    members, stopped = phones_of_members(access, phones), stops_by_phone(access.company.id, phones)

    def obstacle(invitation: Invitation) -> Refusal | None:
        phone, last = invitation.phone_number, latest[invitation.phone_number]
        if is_erased(phone):
            return PersonErased()
        if new_id := replaced.get(invitation.id) or last.replaced_by_id:
            return AlreadyCorrected(new_id)
        if phone in members:
            return AlreadyMember()
        if rival_id := waiting.get((phone, invitation.target_role_id)):
            return DuplicateInvitation(rival_id)
        if phone in accepted_at and accepted_at[phone] >= invitation.created_at:
            return WasAMember()
        if last.invitation_id != invitation.id and last.status in (Status.DECLINED, Status.REVOKED):
            return AnsweredSince()
        return SmsStopped() if phone in stopped else None

    return {each.id: refusal for each in earlier if (refusal := obstacle(each))}


def invite_again(
    actor: Actor, invitation_ids: Collection[UUID], source: Source, *, even_without_sms: bool
) -> dict[UUID, Invitation | Refusal]:
    """A result for each that the manager can see, by the earlier invitation's id."""
    access = authorize(actor, Permission.MANAGE_USERS, Lock.BATCH)
    earlier = db.session.scalars(
        select(Invitation)
        .where(invitations_seen_by(access), is_one_of(Invitation.id, invitation_ids))
        .order_by(Invitation.created_at.desc())
    ).all()
    refusals = {
        id_: refusal
        for id_, refusal in why_not_again(access, earlier).items()
        if not (even_without_sms and isinstance(refusal, SmsStopped))
    }
    requests = {each.id: _same_terms(access, each) for each in earlier if each.id not in refusals}
    results = invite_each(access, list(requests.values()), source)
    return {**dict(zip(requests, results, strict=True)), **refusals}


def _same_terms(access: Access, earlier: Invitation) -> InviteRequest:
    """The request for a new one like it.

    A manager asks, so its SMS goes even if the first had none.
    """
    days, fields = earlier.days, InviteRequest.model_fields
    given = {"expires_in_days": days, "send_sms": True, **api_only_fields(access, earlier)}
    if earlier.office_id not in access.open_office_ids:  # archived since
        given["office_id"] = None
    return InviteRequest.model_construct(**earlier.fields(fields, **given))
