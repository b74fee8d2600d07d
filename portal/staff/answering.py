"""The person confirms their staff record, declines it, or reports it."""

from uuid import UUID

from portal.accounts.users import User, UserType, get_user, lock_user, set_type
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.admitting import Particulars, admit
from portal.companies.members.events import rename_member
from portal.companies.members.staff_records import (
    StaffRecord,
    StaffStatus,
    end_records,
    lock_records,
)
from portal.companies.models import CompanyInfo
from portal.companies.roles.definitions import invitable_role
from portal.core.db.session import db
from portal.core.documents import Document
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.core.phones import is_a_number
from portal.paperwork.agreeing import NO_REPLY, PersonsReply, take_on_joining
from portal.sms.complaints import ComplaintRequest, file_complaint
from portal.sms.outcomes import Reason
from portal.sms.stops import stop_because_of
from portal.staff.queries import StaffRecordNotFound


class AlreadyAnswered(Refusal):
    code = "IDENTITY_STAFF_RECORD_INVALID_STATUS"
    status = 409
    message = N_("This staff record has been answered or removed")


class StaffAnswer(Document):
    staff_record_id: UUID
    company_id: UUID
    status: StaffStatus


class StaffConfirmed(StaffAnswer):
    membership_id: UUID


def confirm(user_id: UUID, record_id: UUID, reply: PersonsReply = NO_REPLY) -> StaffConfirmed:
    """Opens the membership. An account with no name takes the record's, so nothing is retyped."""
    company, user, staff = _lock_in_order(user_id, record_id)
    company.require_open_to_agents()
    role = invitable_role(company.id, staff.target_role_id)
    if not user.name:
        rename_member(user, staff.name)
    set_type(user, UserType.AGENT)
    given = Particulars(
        office_id=staff.office_id, manages_office_ids=role.limit_in(staff.office_id)
    )
    membership = admit(
        company,
        user,
        role.id,
        invitation_id=None,
        actor_id=user.id,
        given=given,
        cause=Cause.CONFIRMED,
    )
    take_on_joining(company, user, membership, reply)
    return StaffConfirmed.taken_from(staff, staff_record_id=staff.id, membership_id=membership.id)


def decline(user_id: UUID, record_id: UUID, *, for_good: bool = False) -> StaffAnswer:
    _, user, staff = _lock_in_order(user_id, record_id)
    staff.user_id = user.id
    end_records([staff], StaffStatus.DECLINED, user.id)
    if for_good:
        stop_because_of(staff, Reason.OPTED_OUT)
    return StaffAnswer.taken_from(staff, staff_record_id=staff.id)


def disown(record_id: UUID) -> None:
    """Stops the SMS. Anyone with the link can say “this is not me”, so it declines nothing."""
    for staff in lock_records(StaffRecord.id == record_id):  # or an erased phone could be copied
        if staff.user_id is None and is_a_number(staff.phone_number):
            stop_because_of(staff, Reason.WRONG_PERSON)


def report(staff: StaffRecord, fields: object) -> None:
    """Records one complaint for a record, waiting or not, so removing it shields no company."""
    grounds = ComplaintRequest.read(fields).grounds
    company = get_company(staff.company_id, Lock.EXCLUSIVE)
    disown(staff.id)
    file_complaint(company, grounds, staff_record_id=staff.id)


def company_of(record_id: UUID) -> UUID | None:
    staff = db.session.get(StaffRecord, record_id)
    return staff.company_id if staff else None


def _lock_in_order(user_id: UUID, record_id: UUID) -> tuple[CompanyInfo, User, StaffRecord]:
    unlocked = db.session.get(StaffRecord, record_id)
    if unlocked is None or unlocked.phone_number != get_user(user_id).phone_number:
        raise StaffRecordNotFound
    company, user = get_company(unlocked.company_id, Lock.SHARED), lock_user(user_id)
    (staff,) = lock_records(StaffRecord.id == record_id)
    if staff.phone_number != user.phone_number:
        raise StaffRecordNotFound
    if not staff.is_waiting:
        raise AlreadyAnswered
    return company, user, staff
