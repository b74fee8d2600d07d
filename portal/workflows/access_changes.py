"""What follows from any change to people's access, whichever action made it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from uuid import UUID

from sqlalchemy import ColumnElement

from portal.accounts.users import lock_phones_of
from portal.companies.access import WHOLE_COMPANY_PERMISSIONS, Access, access_of_each
from portal.companies.api_keys import revoke_keys_of_each
from portal.companies.errors import LastOwner
from portal.companies.events import Cause
from portal.companies.memberships import holders_of, record_access_of_each
from portal.companies.models import OWNER_ROLE_ID, Company, Permission
from portal.companies.roles import roles_of_company
from portal.core.database import is_one_of
from portal.core.errors import Forbidden, InvalidInput
from portal.core.i18n import N_, gettext
from portal.integrations.webhooks.endpoints import stop_endpoints_of_each
from portal.invitations.model import Invitation, sent_by
from portal.invitations.revoking import revoke_all


@contextmanager
def changing_access(
    company: Company, user_ids: Collection[UUID], by: Access | None, cause: Cause
) -> Iterator[None]:
    """Wraps a change to these people's roles. The company is locked; the operator has no `by`.

    Afterwards it refuses the change if it went too far, publishes each person's new access, stops
    the keys and webhooks they may no longer have, and revokes invitations that would undo a loss.
    The number of statements does not grow with the number of people.
    """
    phones = lock_phones_of(user_ids)
    before = access_of_each(user_ids, company)
    yield
    actor_id = by.user_id if by else None
    if cause is Cause.ROLE_EDITED:
        revoke_all(company.id, _outgrowing_their_limit(company.id), actor_id, cause)
    changed = [
        (old, new)
        for user_id, new in access_of_each(user_ids, company).items()
        if _holdings(old := before[user_id]) != _holdings(new)
    ]
    if not changed:
        return
    _require_allowed(company, changed, by)
    _require_limits_to_fit(changed, cause)
    record_access_of_each([new for _, new in changed], actor_id, cause)

    # Every call with a key needs the first, and a webhook needs both.
    no_keys = [old.user_id for old, new in changed if _hires(old) and not _hires(new)]
    no_hooks = [old.user_id for old, new in changed if old.has_integrations > new.has_integrations]
    revoke_keys_of_each(company.id, no_keys, actor_id)
    stop_endpoints_of_each(company.id, no_hooks, actor_id)
    for way_back in _ways_back(company, changed, phones):
        revoke_all(company.id, way_back, actor_id, cause)


def granting_any(company_id: UUID, permissions: frozenset[str]) -> ColumnElement[bool]:
    roles = roles_of_company(company_id)
    granting = [role.id for role in roles if permissions.intersection(role.permissions)]
    return Invitation.target_role_id.in_(granting)


def _outgrowing_their_limit(company_id: UUID) -> ColumnElement[bool]:
    """Accepting one would give the whole company to someone who was invited to a part of it."""
    is_limited = Invitation.manages_office_ids.is_not(None)
    return is_limited & granting_any(company_id, WHOLE_COMPANY_PERMISSIONS)


def _holdings(access: Access) -> tuple[object, ...]:
    return access.role_ids, access.permissions, access.office_ids


def _require_limits_to_fit(changed: list[tuple[Access, Access]], cause: Cause) -> None:
    if any(new.is_limited and new.needs_the_whole_company for _, new in changed):
        field = {Cause.ROLES_SET: "roleIds", Cause.ROLE_EDITED: "permissions"}.get(cause)
        words = N_("A manager of some offices cannot be an owner, or manage roles or integrations")
        raise InvalidInput.at(field or "managesOfficeIds", gettext(words))


def _hires(access: Access) -> bool:
    return access.can(Permission.MANAGE_USERS)


def _require_allowed(
    company: Company, changed: list[tuple[Access, Access]], by: Access | None
) -> None:
    for old, new in changed:
        is_demoted = old.permissions - new.permissions or old.is_owner > new.is_owner
        if by and is_demoted and not by.outranks(old):
            raise Forbidden
    if any(old.is_owner for old, _ in changed) and not holders_of(company.id, OWNER_ROLE_ID):
        raise LastOwner


def _ways_back(
    company: Company, changed: list[tuple[Access, Access]], phones: dict[UUID, str]
) -> Iterator[ColumnElement[bool]]:
    """Invitations that would restore a loss: one condition for all who lost the same."""
    losers = defaultdict(list)
    for old, new in changed:
        # An invitation that manages anything could undo a narrower limit, or pass the old one on.
        narrowed = frozenset() if new.reaches(old.office_ids) else frozenset(Permission)
        loss = frozenset(old.role_ids - new.role_ids), old.permissions - new.permissions | narrowed
        losers[loss].append(old.user_id)
    for (role_ids, permissions), user_ids in losers.items():
        to_them = is_one_of(Invitation.phone_number, [phones[user_id] for user_id in user_ids])
        if role_ids:
            yield to_them & Invitation.target_role_id.in_(role_ids)
        if permissions:
            theirs = to_them | sent_by(user_ids)
            yield theirs & granting_any(company.id, permissions)
