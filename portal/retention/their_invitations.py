"""Which invitations are a person's, when some were sent to a wrong number."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, select, true, tuple_
from sqlalchemy.orm import aliased

from portal.accounts.former_phones import PhonePeriod, within
from portal.accounts.users import User
from portal.companies.events import Cause
from portal.core.db.session import db, is_one_of
from portal.invitations.corrections import Correction, latest_replacement, replacements
from portal.invitations.expiry import expire
from portal.invitations.models import IS_ANSWERED, Invitation, Status, answered_by
from portal.invitations.revoking import revoke_all
from portal.joining.models import JoinRequest


class TheirInvitations(NamedTuple):
    """A person's invitations. A corrected one has one person's number and words about another."""

    by_number: frozenset[UUID]
    by_words: frozenset[UUID]  # the name, the message, the notes and the integrator's fields

    @property
    def ids(self) -> frozenset[UUID]:
        return self.by_number | self.by_words


def their_invitations(
    user: User | None, periods: list[PhonePeriod], only_in: UUID | None = None
) -> TheirInvitations:
    here = Invitation.company_id == only_in if only_in else true()
    to_them = _invitations_to(user, periods)
    if only_in and user is None:  # whoever declined, the company knows only by the number
        to_them = within(periods, Invitation.phone_number, Invitation.created_at) & (
            Invitation.status != Status.ACCEPTED
        )
    elif only_in:  # or it would learn which of its other numbers were theirs
        to_them &= Invitation.phone_number.in_({period.phone for period in periods})
    addressed = _ids(to_them & here)
    for_another = {
        id_ for id_ in replacements(addressed) if latest_replacement(id_) not in addressed
    }
    meant = addressed - for_another
    mistaken = _corrected_into(meant)
    mistaken |= _copies_of(mistaken)
    # A mistyped number all but names them, so it goes too, unless its own holder has answered.
    unanswered = _ids(is_one_of(Invitation.id, mistaken) & ~IS_ANSWERED)
    return TheirInvitations(addressed | unanswered, meant | mistaken)


def end_invitations(which: ColumnElement[bool]) -> None:
    for company_id in db.session.scalars(select(Invitation.company_id).where(which).distinct()):
        revoke_all(company_id, which, None, Cause.ERASED)
    expire(which)


def _invitations_to(user: User | None, periods: list[PhonePeriod]) -> ColumnElement[bool]:
    """Picks those they answered or asked for, and unclaimed ones to their number of the time."""
    asked_for = select(JoinRequest.invitation_id)
    is_claimed = IS_ANSWERED | asked_for.where(JoinRequest.invitation_id == Invitation.id).exists()
    unclaimed = within(periods, Invitation.phone_number, Invitation.created_at) & ~is_claimed
    if user is None:
        return unclaimed
    their_own = db.session.scalars(asked_for.where(JoinRequest.user_id == user.id))
    requested = is_one_of(Invitation.id, filter(None, their_own)) & ~IS_ANSWERED
    return unclaimed | answered_by(user.id) | requested


def _ids(which: ColumnElement[bool]) -> frozenset[UUID]:
    return frozenset(db.session.scalars(select(Invitation.id).where(which)))


def _corrected_into(ids: Collection[UUID]) -> frozenset[UUID]:
    """The invitations that these replaced, through any number of corrections."""
    earlier = select(Correction.invitation_id).where(is_one_of(Correction.replaced_by_id, ids))
    found = frozenset(db.session.scalars(earlier))
    return found and found | _corrected_into(found)


def _copies_of(ids: Collection[UUID]) -> frozenset[UUID]:
    """The company's other tries at the same wrong number, under the same name."""
    wrong = aliased(Invitation)
    tries = select(wrong.company_id, wrong.phone_number, wrong.invitee_name)
    alike = tuple_(Invitation.company_id, Invitation.phone_number, Invitation.invitee_name)
    return _ids(
        alike.in_(tries.where(is_one_of(wrong.id, ids))) & (Invitation.status != Status.ACCEPTED)
    )
