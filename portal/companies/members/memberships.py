"""Opens and ends memberships and role assignments, with their events.

These are steps of larger actions. The caller has checked permission and locked the company.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, select, true, update
from sqlalchemy.dialects.postgresql import array, insert

from portal.accounts.users import AccountMismatch, User, next_access_versions
from portal.companies.access import Access, access_of
from portal.companies.errors import MemberNotFound
from portal.companies.events import Cause, MembershipChanged, UserAccessChanged
from portal.companies.members.events import member_changes
from portal.companies.members.history import (
    CameBy,
    begin_period,
    end_periods,
    keep_end_reason,
    move,
)
from portal.companies.members.identifiers import IDENTIFIERS, Identifier, offer_identifier
from portal.companies.members.staff_records import StaffRecord, hand_over, waiting_record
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


class Particulars(NamedTuple):
    """What an invitation passes on to the membership."""

    external_id: str | None = None
    custom_data: dict[str, str] | None = None
    office_id: UUID | None = None
    manages_office_ids: list[UUID] | None = None
    came_by: CameBy = CameBy()
    new_person_since: datetime | None = None  # when the company said that the number is another's


def admit(
    company: CompanyInfo,
    user: User,
    role_id: UUID,
    *,
    invitation_id: UUID | None,
    actor_id: UUID | None,
    invited_as: str | None = None,
    given: Particulars = Particulars(),  # noqa: B008 - immutable
    cause: Cause = Cause.JOINED,
) -> Membership:
    """Opens or reopens the membership and adds the role. The caller has locked the user too.

    Whichever way they come, a staff record for their phone is theirs: they are then no hire.
    """
    membership, was_a_manager = find_membership(company.id, user.id), False
    staff = waiting_record(company, user.phone_number)
    if membership is None:
        membership = Membership(id=uuid4(), company_id=company.id, user_id=user.id, version=0)
        db.session.add(membership)
    elif _is_an_earlier_holder(user, given.new_person_since, staff):
        raise AccountMismatch
    is_joining = membership.status is not MembershipStatus.ACTIVE
    office_id = given.office_id or (staff.office_id if staff else None)
    if is_joining:
        earlier = _open(membership, invitation_id, office_id)
    else:
        earlier, was_a_manager = {}, access_of(user.id, company).kept.hires
        move(membership, membership.office_id or office_id)
    _take_particulars(membership, invited_as, given, staff, earlier)
    record(_next_version(membership, actor_id, cause, invitation_id))
    if staff:
        hand_over(staff, membership, is_joining=is_joining)
    elif is_joining:  # only now, so that the membership is written once
        begin_period(membership, given.came_by)
    assign_roles(company.id, user.id, [role_id])
    held = access_of(user.id, company).kept
    limit = _limit_after(held, given.manages_office_ids, was_a_manager)
    if limit != membership.manages_office_ids:  # on a new row, even None would cost an UPDATE
        membership.manages_office_ids = limit
    record_access(held, actor_id, cause)
    return membership


def must_release_the_phone(
    company: CompanyInfo, user: User, new_person_since: datetime | None
) -> bool:
    """Whether `admit` would refuse this account as the number's earlier holder's."""
    staff = waiting_record(company, user.phone_number)
    return _is_an_earlier_holder(user, new_person_since, staff) and bool(
        find_membership(company.id, user.id)
    )


def _is_an_earlier_holder(
    user: User, new_person_since: datetime | None, staff: StaffRecord | None
) -> bool:
    """Of an account that the company has known: whether it has called the number another's."""
    said_at = new_person_since or (staff.created_at if staff and staff.new_person else None)
    return said_at is not None and user.created_at <= said_at


def _take_particulars(
    membership: Membership,
    invited_as: str | None,
    given: Particulars,
    staff: StaffRecord | None,
    earlier: Mapping[Identifier, str | None],
) -> None:
    """Takes each from the invitation, or else the staff record, or else their last time here."""
    membership.set_names(
        invited_as=membership.invited_as or invited_as or (staff.name if staff else None),
        display_name=membership.display_name,
    )
    # One office's invitation replaces nothing that another keeps.
    may_replace = given.office_id in (None, membership.office_id)
    if may_replace or not membership.custom_data:
        membership.custom_data = given.custom_data or membership.custom_data
    for field in IDENTIFIERS:
        value = getattr(given, field, None) or getattr(staff, field, None) or earlier.get(field)
        if may_replace or not getattr(membership, field):
            offer_identifier(membership, field, value)
    if staff and staff.approved_email:
        membership.approved_email = staff.approved_email


def readmit(
    company: CompanyInfo,
    membership: Membership,
    role_ids: Collection[UUID],
    joined_at: datetime | None,
) -> None:
    """Opens an ended membership on the platform's word: with no invitation, and as no hire."""
    reopen(membership, Cause.JOINED)
    begin_period(membership, CameBy(), is_joining=False)
    membership.joined_at = joined_at or membership.joined_at
    assign_roles(company.id, membership.user_id, role_ids)
    record_access(access_of(membership.user_id, company), None, Cause.JOINED)


def reopen(membership: Membership, cause: Cause) -> None:
    """Opens a new or ended membership with no invitation. The caller adds a period and roles."""
    for field, value in _open(membership, invitation_id=None, office_id=None).items():
        offer_identifier(membership, field, value)
    record(_next_version(membership, None, cause))


def _open(
    membership: Membership, invitation_id: UUID | None, office_id: UUID | None
) -> dict[Identifier, str | None]:
    """Takes away and gives back the identifiers that it had, which others may have got since."""
    earlier = {field: getattr(membership, field) for field in IDENTIFIERS}
    if membership.end_reason:
        keep_end_reason(membership)
    membership.status = MembershipStatus.ACTIVE
    membership.joined_at, membership.ended_at = clock.now(), None
    membership.end_cause = membership.end_reason = None
    membership.last_phone = membership.last_name = membership.last_search_key = None
    membership.invitation_id, membership.invited_as = invitation_id, None
    membership.office_id = office_id
    membership.external_id = membership.email = membership.clashes = None
    return earlier


def _limit_after(held: Access, given: list[UUID] | None, was_a_manager: bool) -> list[UUID] | None:
    """The offices that they manage after accepting.

    Accepting takes nothing away, and lifts a limit only for a role that cannot have one.
    """
    if held.needs_the_whole_company:
        return None
    own = None if held.office_ids is None else sorted(held.office_ids)
    if not was_a_manager:  # a new manager gets what the invitation says, whatever they once had
        return given if held.manages_anything else own
    return own if given is None or own is None else sorted({*given, *own})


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
    return _next_version(membership, actor_id, cause)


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


def record_access(access: Access, actor_id: UUID | None, cause: Cause) -> None:
    record_access_of_each([access], actor_id, cause)


def record_access_of_each(people: Sequence[Access], actor_id: UUID | None, cause: Cause) -> None:
    """Publish what they hold in the company now."""
    versions = next_access_versions([access.user_id for access in people])
    payloads = (
        UserAccessChanged(
            user_id=access.user_id,
            company_id=access.company.id,
            role_ids=[] if access.is_paused else [role.id for role in access.roles],
            permissions=[] if access.is_paused else sorted(access.permissions),
            version=versions[access.user_id],
        )
        for access in people
    )
    changes = [Change(payload.user_id, payload, actor_id, cause) for payload in payloads]
    record(*changes, *member_changes(people, actor_id, cause))


def _next_version(
    membership: Membership, actor_id: UUID | None, cause: Cause, accepted_id: UUID | None = None
) -> Change:
    """Raises the version and builds the event, which names the invitation just accepted if any."""
    membership.version += 1
    payload = MembershipChanged.model_validate(membership, from_attributes=True)
    payload = payload.model_copy(update={"invitation_id": accepted_id or payload.invitation_id})
    return Change(membership.id, payload, actor_id, cause)
