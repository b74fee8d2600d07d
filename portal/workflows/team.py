"""Changing a member's roles, and ending a membership."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, NamedTuple
from uuid import UUID

from pydantic import AfterValidator, Field
from sqlalchemy import ColumnElement, true

from portal.accounts.users import get_user, lock_user
from portal.apps.consents import forget_consents
from portal.companies.access import (
    Access,
    Actor,
    Lock,
    access_of,
    authorize,
    authorize_role_change,
    get_company,
)
from portal.companies.api_keys import revoke_keys_of
from portal.companies.events import Cause
from portal.companies.members import Member, get_member
from portal.companies.memberships import (
    active_membership,
    assign_roles,
    end_assignments,
    end_membership,
    record_access,
)
from portal.companies.models import Permission
from portal.companies.roles import assignable_role
from portal.core.documents import Request, printable
from portal.core.errors import Forbidden
from portal.core.paging import Page
from portal.core.text import one_line
from portal.invitations.model import Invitation, sent_by
from portal.invitations.queries import InvitationView, live_among
from portal.invitations.revoking import revoke_all
from portal.workflows.access_changes import changing_access
from portal.workflows.consequences import Consequences, rehearse

LISTED_BY_NAME = 20
MAX_REASON_LENGTH = 300


def _reason(written: str) -> str | None:
    return printable(one_line(written)) or None


class RolesRequest(Request):
    role_ids: list[UUID] = Field(max_length=100)


class RemovalRequest(Request):
    keep_sent_invitations: bool = False
    reason: Annotated[str, Field(max_length=MAX_REASON_LENGTH), AfterValidator(_reason)] | None = (
        None
    )


class Ending(NamedTuple):
    """What ending a membership brings, if the invitations that the person sent are kept or not."""

    keeping: Consequences
    revoking: Consequences

    @property
    def may_be_kept(self) -> set[UUID]:
        return {*self.revoking.invitation_ids} - {*self.keeping.invitation_ids}


class RemovalPreview(NamedTuple):
    member: Member
    always_revoked: Page[InvitationView]
    revoked_unless_kept: Page[InvitationView]


def set_roles(actor: Actor, user_id: UUID, fields: object) -> Member:
    access = authorize_role_change(actor)
    company, wanted = access.company, set(RolesRequest.read(fields).role_ids)
    member = get_member(actor, user_id)
    held = member.access
    access.require_cover(*(assignable_role(company.id, id_) for id_ in wanted - held.role_ids))
    if held.role_ids - wanted and not access.outranks(held):
        raise Forbidden
    with changing_access(company, [user_id], access, Cause.ROLES_SET):
        end_assignments(company.id, [user_id], held.role_ids - wanted)
        assign_roles(company.id, user_id, wanted - held.role_ids)
    return replace(member, access=access_of(user_id, company))


def foresee_ending(actor: Actor, user_id: UUID) -> Ending:
    """Of someone's membership, or of one's own."""

    def rehearsed(*, keep_sent: bool) -> Consequences:
        if user_id == actor.user_id:
            return rehearse(actor, lambda: leave_company(actor, keep_sent=keep_sent))
        fields = {"keepSentInvitations": keep_sent}
        return rehearse(actor, lambda: remove_member(actor, user_id, fields))

    return Ending(rehearsed(keep_sent=True), rehearsed(keep_sent=False))


def preview_removal(actor: Actor, user_id: UUID) -> RemovalPreview:
    """For programs written against it. Pages use `foresee_ending`."""
    ending = foresee_ending(actor, user_id)

    def listed(ids: Collection[UUID]) -> Page[InvitationView]:
        return live_among(authorize(actor, Permission.MANAGE_USERS), ids, LISTED_BY_NAME)

    always, unless_kept = listed(ending.keeping.invitation_ids), listed(ending.may_be_kept)
    return RemovalPreview(get_member(actor, user_id), always, unless_kept)


def remove_member(actor: Actor, user_id: UUID, fields: object) -> None:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.EXCLUSIVE)
    request, member = RemovalRequest.read(fields), get_member(actor, user_id)
    cause = Cause.LEFT if user_id == actor.user_id and not actor.key_id else Cause.REMOVED
    end_membership_of(member.access, access, cause, keep_sent=request.keep_sent_invitations)
    member.membership.end_reason = request.reason


def leave_company(actor: Actor, *, keep_sent: bool = False) -> None:
    active_membership(actor.company_id, actor.user_id)  # an outsider must not get the lock
    own = access_of(actor.user_id, get_company(actor.company_id, Lock.EXCLUSIVE))
    end_membership_of(own, own, Cause.LEFT, keep_sent=keep_sent)


def end_membership_of(held: Access, by: Access | None, cause: Cause, *, keep_sent: bool) -> None:
    """The company is locked. The operator has no `by`."""
    company, user_id, actor_id = held.company, held.user_id, by.user_id if by else None
    membership = active_membership(company.id, user_id)
    if by and not by.outranks(held):
        raise Forbidden
    with changing_access(company, [user_id], by, cause):
        end_membership(membership, lock_user(user_id), actor_id, cause)
        end_assignments(company.id, [user_id], held.role_ids)
    if not held.roles:  # nothing changed for the wrapper to publish, but every ending says this
        record_access(held, actor_id, cause)

    revoke_keys_of(Actor(user_id, company.id), actor_id)
    forget_consents(company.id, user_id)
    doomed = _sent_to(user_id)
    if not keep_sent:
        doomed |= sent_by([user_id]) & (by.within_reach(Invitation.office_id) if by else true())
    revoke_all(company.id, doomed, actor_id, cause)


def _sent_to(user_id: UUID) -> ColumnElement[bool]:
    return Invitation.phone_number == get_user(user_id).phone_number
