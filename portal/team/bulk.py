"""Changing the roles of several members, or removing them. Each who cannot be is passed over."""

from collections.abc import Callable, Collection
from typing import NamedTuple
from uuid import UUID

from portal.companies.access import Access, Actor, Lock, authorize, authorize_role_change
from portal.companies.members.queries import Member, members_among
from portal.companies.models import CHANGE_MEMBERS
from portal.core.db.session import savepoint
from portal.core.documents import Request
from portal.core.errors import Forbidden, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.team.members import RemovalRequest, remove_member, set_roles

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
    RemovalRequest.read(fields)  # a fault in it is the form's, and not each member's

    def remove(held: Access) -> bool:
        remove_member(actor, held.user_id, fields)
        return True

    return _for_each(access, user_ids, remove)


def _for_each(
    access: Access, user_ids: Collection[UUID], act: Callable[[Access], bool]
) -> list[MemberOutcome]:
    """Acts on each by themselves. `act` says whether it changed anything."""
    outcomes = []
    for member in members_among(access, user_ids):
        try:
            if member.access.user_id == access.user_id:  # the rest could then no longer be done
                raise NotOneself
            with savepoint():
                is_changed = act(member.access)
        except Refusal as refusal:
            outcomes.append(MemberOutcome(member, is_changed=False, refusal=refusal))
        else:
            outcomes.append(MemberOutcome(member, is_changed))
    return outcomes
