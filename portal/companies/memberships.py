"""Opens and ends memberships and role assignments, with their events.

These are steps of larger actions. The caller has checked permission and locked the company.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert

from portal.accounts.users import User, next_access_versions
from portal.companies.access import Access, access_of, get_company, note_access_change
from portal.companies.errors import MemberNotFound
from portal.companies.events import Cause, MembershipChanged, UserAccessChanged
from portal.companies.member_changes import (
    erase_former_phones,
    erase_from_member_events,
    member_changes,
)
from portal.companies.models import (
    Company,
    Membership,
    MembershipStatus,
    Permission,
    RoleAssignment,
)
from portal.companies.spells import CameBy, begin_spell, end_spells, move
from portal.core import clock
from portal.core.database import db, is_one_of
from portal.core.events import Change, record


class Particulars(NamedTuple):
    """What an invitation passes on to the membership."""

    external_id: str | None = None
    custom_data: dict[str, str] | None = None
    office_id: UUID | None = None
    manages_office_ids: list[UUID] | None = None
    came_by: CameBy = CameBy()


def admit(
    company: Company,
    user: User,
    role_id: UUID,
    *,
    invitation_id: UUID | None,
    actor_id: UUID | None,
    invited_as: str | None = None,
    given: Particulars = Particulars(),  # noqa: B008 - immutable
) -> Membership:
    """Open or reopen the membership and add the role. The caller has locked the user too."""
    membership, was_a_manager = find_membership(company.id, user.id), False
    if membership is None:
        membership = Membership(id=uuid4(), company_id=company.id, user_id=user.id, version=0)
        db.session.add(membership)
    is_joining = membership.status is not MembershipStatus.ACTIVE
    if is_joining:
        _open(membership, invitation_id, given.office_id)
    else:
        was_a_manager = access_of(user.id, company).can(Permission.MANAGE_USERS)
        move(membership, membership.office_id or given.office_id)
    membership.set_names(
        invited_as=membership.invited_as or invited_as, display_name=membership.display_name
    )
    if given.office_id in (None, membership.office_id):
        membership.external_id = given.external_id or membership.external_id
        membership.custom_data = given.custom_data or membership.custom_data
    else:  # one office's invitation replaces nothing that another keeps
        membership.external_id = membership.external_id or given.external_id
        membership.custom_data = membership.custom_data or given.custom_data
    record(_next_version(membership, actor_id, Cause.JOINED, invitation_id))
    if is_joining:  # only now, so that the membership is written once
        begin_spell(membership, given.came_by)
    assign_roles(company.id, user.id, [role_id])
    held = access_of(user.id, company)
    limit = _limit_after(held, given.manages_office_ids, was_a_manager)
    if limit != membership.manages_office_ids:  # on a new row, even None would cost an UPDATE
        membership.manages_office_ids = limit
    record_access(held, actor_id, Cause.JOINED)
    return membership


def _open(membership: Membership, invitation_id: UUID | None, office_id: UUID | None) -> None:
    membership.status = MembershipStatus.ACTIVE
    membership.joined_at, membership.ended_at = clock.now(), None
    membership.end_cause = membership.end_reason = None
    membership.last_phone = membership.last_name = membership.last_search_key = None
    membership.invitation_id, membership.invited_as = invitation_id, None
    membership.office_id = office_id


def _limit_after(held: Access, given: list[UUID] | None, was_a_manager: bool) -> list[UUID] | None:
    """Accepting takes nothing away, and lifts a limit only for a role that cannot have one."""
    if held.needs_the_whole_company:
        return None
    own = None if held.office_ids is None else sorted(held.office_ids)
    if given is None or (was_a_manager and own is None):
        return own
    return sorted({*given, *(own or ())}) if was_a_manager else given


def end_membership(membership: Membership, user: User, actor_id: UUID | None, cause: Cause) -> None:
    record(_ending(membership, user, actor_id, cause))
    end_spells([membership.id])


def end_every_membership(company: Company, actor_id: UUID | None, cause: Cause) -> None:
    """With the roles, in a number of statements that does not grow with the team."""
    team = (
        select(Membership, User)
        .join(User)
        .where(Membership.company_id == company.id, Membership.status == MembershipStatus.ACTIVE)
    )
    locked = team.order_by(User.id).with_for_update(of=User, key_share=True)
    members = db.session.execute(locked.execution_options(populate_existing=True)).all()
    record(*(_ending(membership, user, actor_id, cause) for membership, user in members))
    end_spells([membership.id for membership, _ in members])
    db.session.execute(
        update(RoleAssignment)
        .where(RoleAssignment.company_id == company.id, RoleAssignment.ended_at.is_(None))
        .values(ended_at=clock.now())
    )
    nothing_left = [Access.through([], user.id, company) for _, user in members]
    record_access_of_each(nothing_left, actor_id, cause)


def _ending(membership: Membership, user: User, actor_id: UUID | None, cause: Cause) -> Change:
    membership.status, membership.ended_at = MembershipStatus.ENDED, clock.now()
    membership.last_phone, membership.last_name = user.phone_number, user.name
    membership.last_search_key = user.search_key
    membership.end_cause, membership.manages_office_ids = cause, None
    return _next_version(membership, actor_id, cause)


def erase_from_memberships(user_id: UUID | None, phones: Collection[str], placeholder: str) -> None:
    """They have all ended. One may keep a phone that no account has any more."""
    erased = db.session.scalars(
        update(Membership)
        .where((Membership.user_id == user_id) | Membership.last_phone.in_(phones))
        .values(last_phone=placeholder, last_name=None, last_search_key="")
        .values(invited_as=None, invited_as_key=None, external_id=None, custom_data=None)
        .values(display_name=None, end_reason=None)
        .returning(Membership)
    ).all()
    erase_from_member_events([membership.id for membership in erased], placeholder)
    erase_former_phones(phones, placeholder)
    for membership in erased:  # so that a system which mirrors the team forgets them too
        nothing = Access.through([], membership.user_id, get_company(membership.company_id))
        record(*member_changes([nothing], None, Cause.ERASED))


def active_membership(company_id: UUID, user_id: UUID) -> Membership:
    membership = find_membership(company_id, user_id)
    if membership is None or membership.status is not MembershipStatus.ACTIVE:
        raise MemberNotFound
    return membership


def find_membership(company_id: UUID, user_id: UUID) -> Membership | None:
    return db.session.scalar(
        select(Membership)
        .where(Membership.company_id == company_id, Membership.user_id == user_id)
        .execution_options(populate_existing=True)
    )


def assign_roles(company_id: UUID, user_id: UUID, role_ids: Collection[UUID]) -> None:
    for role_id in role_ids:
        db.session.execute(
            insert(RoleAssignment)
            .values(company_id=company_id, user_id=user_id, role_id=role_id, created_at=clock.now())
            .on_conflict_do_nothing()
        )


def end_assignments(company_id: UUID, user_ids: Collection[UUID], role_ids: set[UUID]) -> None:
    if role_ids:
        note_access_change(company_id)
    db.session.execute(
        update(RoleAssignment)
        .where(
            RoleAssignment.company_id == company_id,
            is_one_of(RoleAssignment.user_id, user_ids),
            RoleAssignment.role_id.in_(role_ids),
            RoleAssignment.ended_at.is_(None),
        )
        .values(ended_at=clock.now())
    )


def holders_of(company_id: UUID, role_id: UUID) -> list[UUID]:
    """In id order, which is the order to lock them in."""
    query = select(RoleAssignment.user_id).where(
        RoleAssignment.company_id == company_id,
        RoleAssignment.role_id == role_id,
        RoleAssignment.ended_at.is_(None),
    )
    return list(db.session.scalars(query.order_by(RoleAssignment.user_id)))


def record_access(access: Access, actor_id: UUID | None, cause: Cause) -> None:
    record_access_of_each([access], actor_id, cause)


def record_access_of_each(people: Sequence[Access], actor_id: UUID | None, cause: Cause) -> None:
    """Publish what they hold in the company now."""
    versions = next_access_versions([access.user_id for access in people])
    payloads = (
        UserAccessChanged(
            user_id=access.user_id,
            company_id=access.company.id,
            role_ids=[role.id for role in access.roles],
            permissions=sorted(access.permissions),
            version=versions[access.user_id],
        )
        for access in people
    )
    changes = [Change(payload.user_id, payload, actor_id, cause) for payload in payloads]
    record(*changes, *member_changes(people, actor_id, cause))


def _next_version(
    membership: Membership, actor_id: UUID | None, cause: Cause, accepted_id: UUID | None = None
) -> Change:
    """When a member accepts a further invitation, the event names that one."""
    membership.version += 1
    payload = MembershipChanged.model_validate(membership, from_attributes=True)
    payload = payload.model_copy(update={"invitation_id": accepted_id or payload.invitation_id})
    return Change(membership.id, payload, actor_id, cause)
