"""Changing a member's roles, and ending a membership."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple
from uuid import UUID

from pydantic import AfterValidator, Field
from sqlalchemy import true

from portal.companies.access import Access, Actor
from portal.companies.access_checks import access_of, authorize, authorize_role_change
from portal.companies.api_keys import revoke_keys_of_each
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.events import record_access_of_each
from portal.companies.members.memberships import (
    active_membership,
    assign_roles,
    end_assignments,
    end_memberships,
)
from portal.companies.members.queries import Member, get_member, members_among
from portal.companies.members.staff_records import StaffStatus, end_records, waiting_records
from portal.companies.models import CHANGE_MEMBERS, Membership
from portal.companies.roles.definitions import assignable_role
from portal.core.db.session import is_one_of
from portal.core.documents import Request, printable
from portal.core.errors import Forbidden
from portal.core.text import one_line
from portal.invitations.models import Invitation, sent_by
from portal.invitations.revoking import revoke_all
from portal.oidc.consents import forget_consents
from portal.team.access_rules import changing_access
from portal.team.rehearsing import Consequences, rehearse

MAX_REASON_LENGTH = 300


def _reason(written: str) -> str | None:
    return printable(one_line(written)) or None


Reason = Annotated[str, Field(max_length=MAX_REASON_LENGTH), AfterValidator(_reason)]


class RolesRequest(Request):
    role_ids: list[UUID] = Field(max_length=100)


class RemovalRequest(Request):
    keep_sent_invitations: bool = False
    reason: Reason | None = None


class Ending(NamedTuple):
    """What ending a membership brings, if the invitations that the person sent are kept or not."""

    keeping: Consequences
    revoking: Consequences

    @property
    def may_be_kept(self) -> set[UUID]:
        return {*self.revoking.invitation_ids} - {*self.keeping.invitation_ids}


def set_roles(actor: Actor, user_id: UUID, fields: object, *, within_their_office: bool) -> Member:
    """Replaces a member's roles. Pages limit a new manager to their office; the API does not."""
    authorize(actor, CHANGE_MEMBERS)
    access = authorize_role_change(actor)
    company, wanted = access.company, set(RolesRequest.read(fields).role_ids)
    member = get_member(actor, user_id)
    held = member.access
    access.require_cover(*(assignable_role(company.id, id_) for id_ in wanted - held.role_ids))
    if held.role_ids - wanted and not access.outranks(held):
        raise Forbidden
    with changing_access(
        company, [user_id], access, Cause.ROLES_SET, within_their_office=within_their_office
    ):
        end_assignments(company.id, [user_id], held.role_ids - wanted)
        assign_roles(company.id, user_id, wanted - held.role_ids)
    (changed,) = members_among(access.in_every_office, [user_id])
    return replace(changed, reader=access)


def foresee_ending(actor: Actor, user_id: UUID) -> Ending:
    """Rehearses the end of someone's membership, or of one's own."""

    def rehearsed(*, keep_sent: bool) -> Consequences:
        if user_id == actor.user_id:
            return rehearse(actor, lambda: leave_company(actor, keep_sent=keep_sent))
        fields = {"keepSentInvitations": keep_sent}
        return rehearse(actor, lambda: remove_member(actor, user_id, fields))

    return Ending(rehearsed(keep_sent=True), rehearsed(keep_sent=False))


def remove_member(actor: Actor, user_id: UUID, fields: object) -> None:
    access = authorize(actor, CHANGE_MEMBERS, Lock.EXCLUSIVE)
    request, member = RemovalRequest.read(fields), get_member(actor, user_id)
    cause = Cause.LEFT if user_id == actor.user_id and not actor.key_id else Cause.REMOVED
    end_membership_of(member.access, access, cause, keep_sent=request.keep_sent_invitations)
    member.membership.end_reason = request.reason


def leave_company(actor: Actor, *, keep_sent: bool = False) -> None:
    active_membership(actor.company_id, actor.user_id)  # an outsider must not get the lock
    own = access_of(actor.user_id, get_company(actor.company_id, Lock.EXCLUSIVE))
    end_membership_of(own, own.kept, Cause.LEFT, keep_sent=keep_sent)


def end_membership_of(held: Access, by: Access | None, cause: Cause, *, keep_sent: bool) -> None:
    active_membership(held.company.id, held.user_id)
    end_membership_of_each([held], by, cause, keep_sent=keep_sent)


def require_outranking(by: Access | None, held: Access) -> None:
    if by and not by.outranks(held):
        raise Forbidden


def end_membership_of_each(
    members: Sequence[Access], by: Access | None, cause: Cause, *, keep_sent: bool
) -> None:
    """Ends them, with all that hangs on them. The company is locked; the operator has no `by`."""
    people = [held.kept for held in members]
    for held in people:
        require_outranking(by, held)
    company, actor_id = people[0].company, by.user_id if by else None
    user_ids = [held.user_id for held in people]
    with changing_access(company, user_ids, by, cause):
        users = end_memberships(company, is_one_of(Membership.user_id, user_ids), actor_id, cause)
        end_assignments(company.id, user_ids, {id_ for held in people for id_ in held.role_ids})
    # Nothing changed for the wrapper to publish, but every ending says this.
    if roleless := [held for held in people if not held.roles]:
        record_access_of_each(roleless, actor_id, cause)

    phones = [user.phone_number for user in users]
    revoke_keys_of_each(company.id, user_ids, actor_id)
    forget_consents(company.id, user_ids)
    if ways_back_in := waiting_records(company, phones):
        end_records(ways_back_in, StaffStatus.REMOVED, actor_id)
    doomed = is_one_of(Invitation.phone_number, phones)
    if not keep_sent:
        doomed |= sent_by(user_ids) & (by.within_reach(Invitation.office_id) if by else true())
    revoke_all(company.id, doomed, actor_id, cause)
