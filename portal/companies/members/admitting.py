"""Opens and reopens memberships, with their events.

These are steps of larger actions. The caller has checked permission and locked the company.
"""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid4

from portal.accounts.users import AccountMismatch, User
from portal.companies.access import Access
from portal.companies.access_checks import access_of
from portal.companies.events import Cause
from portal.companies.members.events import (
    access_change,
    membership_change,
    record_access,
    whole_member,
)
from portal.companies.members.history import (
    CameBy,
    begin_period,
    keep_end_reason,
    move,
    period_of,
)
from portal.companies.members.identifiers import IDENTIFIERS, Identifier, offer_identifier
from portal.companies.members.memberships import assign_roles, find_membership
from portal.companies.members.staff_records import StaffRecord, hand_over, waiting_record
from portal.companies.models import (
    CompanyInfo,
    Membership,
    MembershipStatus,
    RoleAssignment,
    RoleInfo,
)
from portal.core import clock
from portal.core.db.session import Model, db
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
    record(membership_change(membership, actor_id, cause, invitation_id))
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


class Newcomer(NamedTuple):
    membership: Membership
    rows: list[Model]  # to insert, in this order
    changes: list[Change]


def admit_newcomer(
    company: CompanyInfo,
    user: User,
    role: RoleInfo,
    invitation_id: UUID,
    invited_as: str | None,
    given: Particulars,
) -> Newcomer:
    """Does what `admit` would for the person's own accept, and reads and stores nothing.

    Only for someone with no membership, staff record or identifier, which would have to be read.
    """
    membership = Membership(id=uuid4(), company_id=company.id, user_id=user.id, version=0)
    _open(membership, invitation_id, given.office_id)
    _take_particulars(membership, invited_as, given, staff=None, earlier={})
    held = Access.through([role], user.id, company)
    membership.manages_office_ids = _limit_after(
        held, given.manages_office_ids, was_a_manager=False
    )
    membership.member_version = 1
    user.access_version += 1
    assignment = RoleAssignment(
        id=uuid4(), company_id=company.id, user_id=user.id, role_id=role.id, created_at=clock.now()
    )
    whole = whole_member(membership, user.name, user.phone_number, held)
    changes = [
        membership_change(membership, user.id, Cause.JOINED),
        access_change(held, user.access_version, user.id, Cause.JOINED),
        Change(membership.id, whole, user.id, Cause.JOINED),
    ]
    return Newcomer(
        membership, [membership, period_of(membership, given.came_by), assignment], changes
    )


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
    record(membership_change(membership, None, cause))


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
