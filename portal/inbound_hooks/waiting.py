"""The calls that wait for a manager. Inviting the person, in any way, ends the wait."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import ColumnElement, Select, exists, func, select, update

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.built_once import built_once
from portal.companies.locks import Lock
from portal.companies.models import Permission
from portal.core.db.retention import rows_changed
from portal.core.db.session import db, is_one_of
from portal.inbound_hooks.hooks import IS_LIVE
from portal.inbound_hooks.models import Hook, HookCall, Outcome
from portal.invitations.models import Invitation

MOST_SHOWN = 100

_INVITED_SINCE = exists().where(
    Invitation.company_id == HookCall.company_id,
    Invitation.phone_number == HookCall.phone_number,
    Invitation.created_at >= HookCall.created_at,
)
IS_WAITING = (HookCall.outcome == Outcome.WAITING) & ~_INVITED_SINCE


def waiting_calls(access: Access, *which: ColumnElement[bool]) -> list[tuple[HookCall, Hook]]:
    """The oldest first."""
    query = select(HookCall, Hook).join(Hook).where(_waiting_for(access), *which)
    return list(db.session.execute(query.order_by(HookCall.created_at).limit(MOST_SHOWN)))


def count_waiting_calls(access: Access) -> int:
    return int(_count(access).scalar_one())


def pass_over(actor: Actor, call_ids: Collection[UUID]) -> int:
    access = authorize(actor, Permission.MANAGE_USERS, Lock.BATCH)
    chosen = update(HookCall).where(_waiting_for(access), is_one_of(HookCall.id, call_ids))
    return rows_changed(chosen.values(outcome=Outcome.PASSED_OVER))


def _waiting_for(access: Access) -> ColumnElement[bool]:
    """Picks the waiting calls within this manager's reach."""
    theirs = (Hook.company_id == access.company.id) & access.within_reach(Hook.office_id)
    hooks = select(Hook.id).where(theirs, IS_LIVE).correlate(None)
    return (HookCall.company_id == access.company.id) & HookCall.hook_id.in_(hooks) & IS_WAITING


@built_once
def _count(access: Access) -> Select[int]:
    return select(func.count(HookCall.id)).where(_waiting_for(access))
