"""What follows from any change to people's access, whichever action made it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement

from portal.accounts.users import lock_phones_of
from portal.companies.access import WHOLE_COMPANY_PERMISSIONS, Access
from portal.companies.access_checks import group_by_access
from portal.companies.api_keys import revoke_keys_of_each
from portal.companies.errors import LastOwner
from portal.companies.events import Cause
from portal.companies.members.events import record_access_of_each
from portal.companies.members.memberships import holders_of, lift_limits, limit_to_own_offices
from portal.companies.members.staff_records import StaffRecord, make_agents
from portal.companies.models import CompanyInfo, Permission, owner_role_id
from portal.companies.roles.definitions import roles_of_company
from portal.core.db.session import is_one_of
from portal.core.errors import Forbidden, InvalidInput
from portal.core.i18n import N_, gettext
from portal.integrations.webhooks.endpoints import stop_endpoints_of_each
from portal.invitations.models import Invitation, sent_by
from portal.invitations.revoking import revoke_all

# What the person sent stays. After an erasure it belongs to others (rule 11).
_NO_LOSS_OF_TRUST = (Cause.ERASED, Cause.MERGED)


class AccessChange(NamedTuple):
    """People who had the same access, and have the same now. Thousands share a few of these.

    Only `user_ids` says who they are: the `user_id` of `old` and `new` may be anyone's.
    """

    old: Access
    new: Access
    user_ids: list[UUID]


_watcher: ContextVar[list[AccessChange] | None] = ContextVar("access watcher", default=None)


@contextmanager
def watching_access() -> Iterator[list[AccessChange]]:
    """Gives a list that fills with each change of access that the block makes."""
    seen: list[AccessChange] = []
    token = _watcher.set(seen)
    try:
        yield seen
    finally:
        _watcher.reset(token)


@contextmanager
def changing_access(
    company: CompanyInfo,
    user_ids: Collection[UUID],
    by: Access | None,
    cause: Cause,
    *,
    within_their_office: bool = False,
) -> Iterator[None]:
    """Wraps a change to these people's roles. The company is locked; the operator has no `by`.

    Afterwards it refuses the change if it went too far, publishes each person's new access, stops
    the keys and webhooks they may no longer have, and revokes invitations that would undo a loss.
    The number of statements does not grow with the number of people.

    `within_their_office`: whoever begins to hire does so only for the office that they are in.
    """
    phones = lock_phones_of(user_ids)
    before = group_by_access(user_ids, company)
    yield
    actor_id = by.user_id if by else None
    if cause is Cause.ROLE_EDITED:
        revoke_all(company.id, _outgrowing_their_limit(company.id), actor_id, cause)
    changed = _changes_since(before, company)
    if _fit_limits(company, [c for c in changed if _is_promotion(c)], within_their_office):
        changed = _changes_since(before, company)
    if not changed:
        return
    _require_allowed(company, changed, by)
    _require_limits_to_fit(changed, cause)
    record_access_of_each(
        [new.held_by(id_) for _, new, ids in changed for id_ in ids], actor_id, cause
    )

    # Every call with a key needs the first, and a webhook needs both.
    no_keys = user_ids_in(c for c in changed if c.old.hires and not c.new.hires)
    no_hooks = user_ids_in(c for c in changed if c.old.has_integrations > c.new.has_integrations)
    revoke_keys_of_each(company.id, no_keys, actor_id)
    stop_endpoints_of_each(company.id, no_hooks, actor_id)
    for way_back in _ways_back(company, changed, phones, cause):
        revoke_all(company.id, way_back, actor_id, cause)
    if cause not in _NO_LOSS_OF_TRUST:
        _take_back_staff_roles(company, changed, phones)
    if (seen := _watcher.get()) is not None:
        seen += changed


def user_ids_in(changes: Iterable[AccessChange]) -> list[UUID]:
    return [user_id for change in changes for user_id in change.user_ids]


def granting_any(company_id: UUID, rights: frozenset[str]) -> ColumnElement[bool]:
    return Invitation.target_role_id.in_(_roles_with_any(company_id, rights))


def require_an_owner(company: CompanyInfo, were: Collection[Access]) -> None:
    """Rule 6, after a change to these people. A paused owner does not stand in for one at work."""
    if owners := [each for each in were if each.is_owner]:
        at_work = not all(owner.is_paused for owner in owners)
        if not holders_of(company.id, owner_role_id(), only_unpaused=at_work):
            raise LastOwner


def _roles_with_any(company_id: UUID, rights: frozenset[str]) -> list[UUID]:
    return [role.id for role in roles_of_company(company_id) if rights & role.rights]


def _changes_since(
    before: list[tuple[Access, list[UUID]]], company: CompanyInfo
) -> list[AccessChange]:
    group_of = {id_: group for group, (_, ids) in enumerate(before) for id_ in ids}
    changes = list[AccessChange]()
    for new, user_ids in group_by_access(group_of, company):
        came_from = defaultdict[int, list[UUID]](list)
        for user_id in user_ids:
            came_from[group_of[user_id]].append(user_id)
        changes += (AccessChange(before[n][0].kept, new.kept, ids) for n, ids in came_from.items())
    return [change for change in changes if _differ(change.old, change.new)]


def _is_promotion(change: AccessChange) -> bool:
    return not change.old.hires and bool((change.new.rights - change.old.rights) & {*Permission})


def _fit_limits(
    company: CompanyInfo, promoted: list[AccessChange], within_their_office: bool
) -> bool:
    """Fits new managers' limits to their roles, and says whether any changed.

    A limit that is left from an earlier time gives way to a role that cannot have one.
    """
    lifted = user_ids_in(c for c in promoted if c.new.needs_the_whole_company and c.new.is_limited)
    limited = user_ids_in(c for c in promoted if not c.new.needs_the_whole_company)
    if lifted:
        lift_limits(company.id, lifted)
    if limits := bool(limited and within_their_office and company.office_ids):
        limit_to_own_offices(company.id, limited)
    return bool(lifted) or limits


def _outgrowing_their_limit(company_id: UUID) -> ColumnElement[bool]:
    """Picks invitations to manage some offices whose role would now give the whole company."""
    is_limited = Invitation.manages_office_ids.is_not(None)
    return is_limited & granting_any(company_id, WHOLE_COMPANY_PERMISSIONS)


def _differ(old: Access, new: Access) -> bool:
    return (
        old.permissions != new.permissions
        or old.rights != new.rights
        or old.office_ids != new.office_ids
        or old.role_ids != new.role_ids
    )


def _require_limits_to_fit(changed: list[AccessChange], cause: Cause) -> None:
    if any(new.is_limited and new.needs_the_whole_company for _, new, _ in changed):
        field = {Cause.ROLES_SET: "roleIds", Cause.ROLE_EDITED: "permissions"}.get(cause)
        words = N_("A manager of some offices cannot be an owner, or manage roles or integrations")
        raise InvalidInput.at(field or "managesOfficeIds", gettext(words))


def _require_allowed(company: CompanyInfo, changed: list[AccessChange], by: Access | None) -> None:
    for old, new, user_ids in changed:
        is_demoted = old.rights - new.rights or old.is_owner > new.is_owner
        if by and is_demoted and not by.outranks(old):
            raise Forbidden
        if by and not by.changes_members and user_ids != [by.user_id]:  # through their role
            raise Forbidden
    require_an_owner(company, [change.old for change in changed])


def _losers(
    changed: list[AccessChange],
) -> dict[tuple[frozenset[UUID], frozenset[str]], list[UUID]]:
    """Groups those who lost anything by the roles and the rights that they lost."""
    losers = defaultdict(list)
    for old, new, user_ids in changed:
        # A role that manages anything could undo a narrower limit, or pass the old one on.
        narrowed = frozenset() if new.reaches(old.office_ids) else frozenset(Permission)
        loss = frozenset(old.role_ids - new.role_ids), old.rights - new.rights | narrowed
        if any(loss):
            losers[loss].extend(user_ids)
    return losers


def _ways_back(
    company: CompanyInfo, changed: list[AccessChange], phones: dict[UUID, str], cause: Cause
) -> Iterator[ColumnElement[bool]]:
    """Invitations that would restore a loss: one condition for all who lost the same."""
    for (role_ids, rights), user_ids in _losers(changed).items():
        to_them = is_one_of(Invitation.phone_number, [phones[user_id] for user_id in user_ids])
        if role_ids:
            yield to_them & Invitation.target_role_id.in_(role_ids)
        if rights:
            theirs = to_them if cause in _NO_LOSS_OF_TRUST else to_them | sent_by(user_ids)
            yield theirs & granting_any(company.id, rights)


def _take_back_staff_roles(
    company: CompanyInfo, changed: list[AccessChange], phones: dict[UUID, str]
) -> None:
    """Takes a lost right from the staff records that they wrote, and from one for their phone."""
    for (_, rights), user_ids in _losers(changed).items():
        if rights and company.has_staff_records:
            giving = StaffRecord.target_role_id.in_(_roles_with_any(company.id, rights))
            to_them = is_one_of(StaffRecord.phone_number, [phones[id_] for id_ in user_ids])
            by_them = is_one_of(StaffRecord.role_given_by, user_ids)
            make_agents(company, (to_them | by_them) & giving)
