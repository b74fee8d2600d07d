"""Changing the roles of several members, or removing them. Each who cannot be is passed over."""

from collections.abc import Callable, Collection
from typing import NamedTuple
from uuid import UUID

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize, authorize_role_change
from portal.companies.events import Cause
from portal.companies.locks import Lock
from portal.companies.members.queries import Member, members_among
from portal.companies.models import CHANGE_MEMBERS
from portal.core.db.session import savepoint
from portal.core.documents import Request
from portal.core.errors import Forbidden, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.team.members import (
    RemovalRequest,
    end_membership_of_each,
    require_outranking,
    set_roles,
)

MAX_AT_ONCE = 200  # the company is locked meanwhile


class NotOneself(Forbidden):
    message = N_("Do this for yourself on your own page")


class RoleSwap(Request):
    give: UUID | None = None
    take: UUID | None = None


class MemberOutcome(NamedTuple):
    member: Member
    is_changed: bool
    refusal: Refusal | None = None


def swap_roles(actor: Actor, user_ids: Collection[UUID], fields: object) -> list[MemberOutcome]:
    authorize(actor, CHANGE_MEMBERS)
    access, swap = authorize_role_change(actor), RoleSwap.read(fields)
    if swap.give == swap.take:
        raise InvalidInput.at("give", gettext("Choose a role to give, or another to take away"))

    def change(held: Access) -> bool:
        wanted = (held.role_ids | {swap.give}) - {swap.take, None}
        set_roles(actor, held.user_id, {"roleIds": list(wanted)}, within_their_office=True)
        return wanted != held.role_ids

    return _for_each(access, user_ids, change)


def remove_members(actor: Actor, user_ids: Collection[UUID], fields: object) -> list[MemberOutcome]:
    access = authorize(actor, CHANGE_MEMBERS, Lock.EXCLUSIVE)
    request, outcomes = RemovalRequest.read(fields), []
    for member in members_among(access, user_ids):
        try:
            _require_another(access, member)
            require_outranking(access, member.access)
        except Refusal as refusal:
            outcomes.append(MemberOutcome(member, is_changed=False, refusal=refusal))
        else:
            outcomes.append(MemberOutcome(member, is_changed=True))
    if leavers := [each.member for each in outcomes if each.is_changed]:
        held, keep_sent = [each.access for each in leavers], request.keep_sent_invitations
        end_membership_of_each(held, access, Cause.REMOVED, keep_sent=keep_sent)
        for member in leavers:
            member.membership.end_reason = request.reason
    return outcomes


def _require_another(access: Access, member: Member) -> None:
    if member.access.user_id == access.user_id:  # the rest could then no longer be done
        raise NotOneself


def _for_each(
    access: Access, user_ids: Collection[UUID], act: Callable[[Access], bool]
) -> list[MemberOutcome]:
    """Acts on each by themselves. `act` says whether it changed anything."""
    outcomes = []
    for member in members_among(access, user_ids):
        try:
            _require_another(access, member)
            with savepoint():
                is_changed = act(member.access)
        except Refusal as refusal:
            outcomes.append(MemberOutcome(member, is_changed=False, refusal=refusal))
        else:
            outcomes.append(MemberOutcome(member, is_changed))
    return outcomes
