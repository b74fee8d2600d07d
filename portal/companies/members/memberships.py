"""Finds and ends memberships, and gives and takes roles.

These are steps of larger actions. The caller has checked permission and locked the company.
"""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import ColumnElement, select, true, update
from sqlalchemy.dialects.postgresql import array, insert

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.errors import MemberNotFound
from portal.companies.events import Cause
from portal.companies.members.events import membership_change, record_access_of_each
from portal.companies.members.history import (
    end_periods,
)
from portal.companies.models import (
    CompanyInfo,
    Membership,
    MembershipStatus,
    RoleAssignment,
)
from portal.companies.queries import IS_HELD
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.events.log import Change, record


def end_memberships(
    company: CompanyInfo, which: ColumnElement[bool], actor_id: UUID | None, cause: Cause
) -> list[User]:
    """Ends them, in a number of statements that does not grow with them. Gives their users."""
    team = (
        select(Membership, User)
        .join(User)
        .where(Membership.company_id == company.id, Membership.status == MembershipStatus.ACTIVE)
    )
    locked = team.where(which).order_by(User.id).with_for_update(of=User, key_share=True)
    members = db.session.execute(locked.execution_options(populate_existing=True)).all()
    record(*(_ending(membership, user, actor_id, cause) for membership, user in members))
    end_periods([membership.id for membership, _ in members])
    return [user for _, user in members]


def end_every_membership(company: CompanyInfo, actor_id: UUID | None, cause: Cause) -> None:
    """Ends all memberships and roles."""
    users = end_memberships(company, true(), actor_id, cause)
    db.session.execute(
        update(RoleAssignment)
        .where(RoleAssignment.company_id == company.id, RoleAssignment.ended_at.is_(None))
        .values(ended_at=clock.now())
    )
    nothing_left = [Access.through([], user.id, company) for user in users]
    record_access_of_each(nothing_left, actor_id, cause)


def _ending(membership: Membership, user: User, actor_id: UUID | None, cause: Cause) -> Change:
    membership.status, membership.ended_at = MembershipStatus.ENDED, clock.now()
    membership.last_phone, membership.last_name = user.phone_number, user.name
    membership.last_search_key = user.search_key
    membership.end_cause, membership.manages_office_ids = cause, None
    membership.set_pause(None)
    return membership_change(membership, actor_id, cause)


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


def limit_to_own_offices(company_id: UUID, user_ids: Collection[UUID]) -> None:
    """Limits each to their own office, unless they have a limit already or are in no office."""
    in_an_office = _of(company_id, user_ids) & Membership.office_id.is_not(None)
    in_an_office &= Membership.manages_office_ids.is_(None)
    own = array([Membership.office_id])
    db.session.execute(update(Membership).where(in_an_office).values(manages_office_ids=own))


def lift_limits(company_id: UUID, user_ids: Collection[UUID]) -> None:
    theirs = update(Membership).where(_of(company_id, user_ids))
    db.session.execute(theirs.values(manages_office_ids=None))


def _of(company_id: UUID, user_ids: Collection[UUID]) -> ColumnElement[bool]:
    return (Membership.company_id == company_id) & is_one_of(Membership.user_id, user_ids)


def holders_of(company_id: UUID, role_id: UUID, *, only_unpaused: bool = False) -> list[UUID]:
    """The ids of the role's holders, in the order to lock them in."""
    query = select(RoleAssignment.user_id).where(
        RoleAssignment.company_id == company_id,
        RoleAssignment.role_id == role_id,
        RoleAssignment.ended_at.is_(None),
    )
    if only_unpaused:
        query = query.where(IS_HELD, Membership.paused_at.is_(None))
    return list(db.session.scalars(query.order_by(RoleAssignment.user_id)))
