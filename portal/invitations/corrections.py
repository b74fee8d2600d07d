"""Putting a mistake in an invitation right: the name in place, anything else by a replacement."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from pydantic.alias_generators import to_camel
from sqlalchemy import Executable, String, any_, bindparam, select
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.built_once import built_once, only_checked
from portal.companies.events import Cause
from portal.companies.locks import Lock
from portal.companies.models import Permission
from portal.core import clock
from portal.core.db.idempotency import KeyReused
from portal.core.db.session import LongArray, Model, db, is_one_of, references
from portal.core.events.log import Change, record
from portal.invitations.errors import AlreadyCorrected, NotPending
from portal.invitations.events import InviteeRenamed
from portal.invitations.inviting.creating import Invited, InviteRequest, invite
from portal.invitations.models import Invitation, Status, has_status, lock_invitation
from portal.invitations.notes import move_notes
from portal.invitations.reading.filters import invitations_seen_by
from portal.invitations.reading.queries import count_where, get_visible_invitation
from portal.invitations.revoking import revoke_all


class Correction(Model):
    __tablename__ = "invitation_corrections"

    invitation_id: Mapped[UUID] = mapped_column(references("company_invitations"), primary_key=True)
    replaced_by_id: Mapped[UUID] = mapped_column(references("company_invitations"))
    created_at: Mapped[datetime]


class PastInvitation(NamedTuple):
    id: UUID
    phone: str
    role_id: UUID
    status: Status  # as stored
    is_live: bool
    accepted_at: datetime | None
    replaced_by_id: UUID | None


class LatestInvitation(NamedTuple):
    """How a company's latest invitation to a phone stands."""

    invitation_id: UUID
    status: Status
    replaced_by_id: UUID | None  # so the number was wrong: a replacement to it would be later


def lock_to_correct(actor: Actor, invitation_id: UUID) -> Invitation:
    authorize(actor, Permission.MANAGE_USERS, Lock.BATCH)
    get_visible_invitation(actor, invitation_id)
    invitation = lock_invitation(invitation_id)
    if invitation.status is Status.ACCEPTED:
        raise NotPending
    return invitation


def invite_instead(
    actor: Actor, wrong_id: UUID, fields: Mapping[str, object], idempotency_key: str | None
) -> Invited:
    """Revokes it and invites anew: both or neither. An invitation is replaced only once."""
    wrong = lock_to_correct(actor, wrong_id)
    is_same_number = InviteRequest.read(fields).phone_number == wrong.phone_number
    cause = Cause.REPLACED if is_same_number else Cause.NUMBER_FIXED
    revoke_all(actor.company_id, Invitation.id == wrong_id, actor.user_id, cause)
    access = authorize(actor, Permission.MANAGE_USERS)
    kept = {to_camel(name): value for name, value in api_only_fields(access, wrong).items()}
    invited = invite(actor, {**kept, **fields}, idempotency_key, source=wrong.source)

    new_id, earlier = invited.invitation_id, db.session.get(Correction, wrong_id)
    if new_id == wrong_id or replacements([new_id]):  # the key of some other, older request
        raise KeyReused
    if earlier is None:
        db.session.add(
            Correction(invitation_id=wrong_id, replaced_by_id=new_id, created_at=clock.now())
        )
        move_notes(wrong_id, new_id)
    elif earlier.replaced_by_id != new_id:  # the same one is a replay
        raise AlreadyCorrected(latest_seen(access, wrong_id))
    return invited


def api_only_fields(access: Access, earlier: Invitation) -> dict[str, object]:
    """What no form shows, and so passes to an invitation that takes this one's place."""
    onward = earlier.redirect_url
    return {
        "external_id": earlier.external_id,
        "metadata": earlier.custom_data,
        "redirect_url": onward if onward and access.company.may_lead_to(onward) else None,
    }


def needs_no_replacement(invitation: Invitation, wanted: InviteRequest) -> bool:
    terms = ["phone_number", "target_role_id", "office_id"]
    if wanted.model_fields_set & {"message", "locale"}:  # a cleared language arrives as absent
        terms += ["message", "locale"]
    is_the_same = all(getattr(invitation, name) == getattr(wanted, name) for name in terms)
    return invitation.is_live and is_the_same and invitation.days == wanted.expires_in_days


def rename_invitee(actor: Actor, invitation_id: UUID, name: str | None) -> bool:
    """Corrects the name, and says whether it was another. The link stays, and no SMS goes."""
    invitation = lock_to_correct(actor, invitation_id)
    if not invitation.is_live:
        raise NotPending
    if invitation.invitee_name == name:
        return False
    invitation.name_invitee(name)
    record(Change(invitation.id, InviteeRenamed(company_id=actor.company_id), actor.user_id))
    return True


def replacements(invitation_ids: Collection[UUID]) -> dict[UUID, UUID]:
    query = select(Correction.invitation_id, Correction.replaced_by_id)
    found = db.session.execute(query.where(is_one_of(Correction.invitation_id, invitation_ids)))
    return dict(found.all())


def latest_replacement(invitation_id: UUID) -> UUID:
    """The last of its corrections, or the invitation itself if it has none."""
    while correction := db.session.get(Correction, invitation_id):
        invitation_id = correction.replaced_by_id
    return invitation_id


def latest_seen(access: Access, invitation_id: UUID) -> UUID:
    """Its latest replacement, unless a correction has taken it to an office beyond the reader's."""
    latest = latest_replacement(invitation_id)
    return latest if count_where(access, Invitation.id == latest) else invitation_id


def latest_invitations(access: Access, phones: Collection[str]) -> dict[str, LatestInvitation]:
    return latest_among(invitations_to(access, phones))


def invitations_to(access: Access, phones: Collection[str]) -> list[PastInvitation]:
    """All to these phones that the manager can see, oldest first."""
    return [PastInvitation(*row) for row in _past(access, phones=list(phones))]


def latest_among(past: Sequence[PastInvitation]) -> dict[str, LatestInvitation]:
    # A number on which someone has joined is right, whoever else was given it by mistake.
    proven = {each.phone for each in past if each.accepted_at}
    return {
        each.phone: LatestInvitation(
            each.id, each.status, None if each.phone in proven else each.replaced_by_id
        )
        for each in past
    }


@built_once
def _past(access: Access) -> Executable:
    is_asked = Invitation.phone_number == any_(bindparam("phones", type_=LongArray(String)))
    return (
        select(Invitation.id, Invitation.phone_number, Invitation.target_role_id, Invitation.status)
        .add_columns(has_status(Status.PENDING), Invitation.accepted_at, Correction.replaced_by_id)
        .outerjoin(Correction, Correction.invitation_id == Invitation.id)
        .where(is_asked, only_checked(invitations_seen_by(access)))
        .order_by(Invitation.created_at)
        .execution_options(prepare=True)
    )
