"""An operator's decisions about a company. Each goes in the log and in the company's Activity."""

from collections.abc import Sequence
from typing import Annotated
from uuid import UUID

from pydantic import Field, StrictBool

from portal.accounts.operator_log import OperatorAction, log_action
from portal.accounts.operators import Operator, authorize_operator
from portal.accounts.users import User, UserRequest
from portal.companies import lifecycle
from portal.companies.changing import record_change, settings_of, to_change
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.memberships import holders_of
from portal.companies.models import Company, CompanyInfo, CompanyStatus, owner_role_id
from portal.core import clock
from portal.core.db.idempotency import IdempotencyKey, run_once
from portal.core.db.session import db
from portal.core.documents import Document, Request, Sentence, VersionRead
from portal.core.errors import ConcurrencyConflict, InvalidInput
from portal.core.i18n import N_, gettext
from portal.oidc.grants import end_void_grants
from portal.retention.company_closing import ClosingRequest, close, require_confirmed
from portal.sms.complaints import Complaint, open_complaints, wake_paused_sms

MAX_INVITES_PER_DAY = 1_000_000


class MoreComplaints(ConcurrencyConflict):
    message = N_("The reports have changed since you opened the page. Look at them again")


class NewCompany(lifecycle.CompanyRequest):
    verified: StrictBool = True


class Created(Document):
    company_id: UUID
    owner_user_id: UUID


class Ruling(Request):
    clearable = frozenset({"invites_per_day"})

    verified: StrictBool | None = None
    invites_per_day: Annotated[int, Field(ge=0, le=MAX_INVITES_PER_DAY, strict=True)] | None = None
    status: CompanyStatus | None = None
    reason: Sentence | None = None
    version: VersionRead | None = None


class Rejection(Request):
    reason: Sentence
    version: VersionRead | None = None


class Closing(ClosingRequest):
    reason: Sentence


def create_company(by: Operator, fields: object, idempotency_key: str | None = None) -> Created:
    authorize_operator(by)

    def create(request: NewCompany) -> Created:
        company, owner = lifecycle.create_company(request, verified=request.verified)
        log_action(by, OperatorAction.COMPANY_CREATED, company_id=company.id, user_id=owner.id)
        return Created(company_id=company.id, owner_user_id=owner.id)

    if idempotency_key is None:
        return create(NewCompany.read(fields))
    attempt = IdempotencyKey(
        idempotency_key, "create company", by.user_id or by.key_id or UUID(int=0), None
    )
    return run_once(attempt, lambda: NewCompany.read(fields), create, Created).result


def add_owner(by: Operator, company_id: UUID, fields: object) -> User:
    """Adds an owner. That opens the company's candidates to someone, so the proof is fresh."""
    authorize_operator(by, freshly_proven=True)
    get_company(company_id, Lock.EXCLUSIVE)
    request, before = UserRequest.read(fields), holders_of(company_id, owner_role_id())
    owner = lifecycle.add_owner(company_id, request.phone_number, request.name)
    if owner.id not in before:
        log_action(by, OperatorAction.OWNER_ADDED, company_id=company_id, user_id=owner.id)
    return owner


def rule_on(by: Operator, company_id: UUID, fields: object) -> Company:
    """Changes only the fields that are sent."""
    locked, ruling = _lock(by, company_id), Ruling.read(fields)
    company = to_change(locked, ruling.version)
    if ruling.status not in (None, CompanyStatus.ACTIVE) and not ruling.reason:
        raise InvalidInput.at("reason", gettext("Give a reason: the company's managers see it"))
    if ruling.verified:
        _verify(by, company)
    elif ruling.verified is False and company.is_verified:
        company.is_verified, company.why_not_verified = False, ruling.reason
        _refuse_name(by, company, ruling.reason)
        _record(by, company, OperatorAction.UNVERIFIED, Cause.UNVERIFIED, reason=ruling.reason)
    if ruling.given.get("invites_per_day", ...) not in (..., company.own_invites_per_day):
        company.own_invites_per_day = ruling.invites_per_day
        _record(
            by,
            company,
            OperatorAction.QUOTA_SET,
            Cause.QUOTA_SET,
            detail=str(company.invites_per_day),
        )
    if ruling.status:
        set_status(by, company_id, ruling.status, ruling.reason)
    return company


def set_status(by: Operator, company_id: UUID, status: CompanyStatus, reason: str | None) -> None:
    company = _lock(by, company_id)
    if status is CompanyStatus.CLOSED:
        close(company, None, reason)
        log_action(by, OperatorAction.CLOSED, company_id=company_id, reason=reason)
    elif lifecycle.set_company_status(company_id, status, reason):
        end_void_grants(company_id=company_id)
        if status is CompanyStatus.ACTIVE:
            wake_paused_sms(company_id)
        action = (
            OperatorAction.ACTIVATED if status is CompanyStatus.ACTIVE else OperatorAction.SUSPENDED
        )
        log_action(by, action, company_id=company_id, reason=reason)


def close_company(by: Operator, company_id: UUID, fields: object, listed: str | None) -> None:
    """Closes it once the operator has typed its name. That is for good, so the proof is fresh."""
    authorize_operator(by, freshly_proven=True)
    company, closing = to_change(_lock(by, company_id)), Closing.read(fields)
    require_confirmed(company, closing.name, listed)
    set_status(by, company_id, CompanyStatus.CLOSED, closing.reason)


def refuse_request(by: Operator, company_id: UUID, fields: object) -> None:
    """Refuses a new name or verification: a company waits for only one of the two."""
    locked, rejection = _lock(by, company_id), Rejection.read(fields)
    company, reason = to_change(locked, rejection.version), rejection.reason
    if company.pending_name:
        _refuse_name(by, company, reason)
    elif company.verification_asked_at:
        company.verification_asked_at, company.why_not_verified = None, reason
        _record(
            by, company, OperatorAction.REQUEST_REFUSED, Cause.VERIFICATION_REFUSED, reason=reason
        )


def complaints_as_shown(by: Operator, company_id: UUID, shown: int | None) -> Sequence[Complaint]:
    """The open reports, if the page showed as many. `version` hides them from the company."""
    complaints = open_complaints(_lock(by, company_id).id)
    if shown not in (None, len(complaints)):
        raise MoreComplaints
    return complaints


def review_complaints(by: Operator, company_id: UUID, shown: int | None) -> None:
    """Marks the `shown` reports as reviewed, which ends a pause on the company's SMS."""
    company, complaints = _lock(by, company_id), complaints_as_shown(by, company_id, shown)
    if not complaints:
        raise MoreComplaints
    for complaint in complaints:
        complaint.reviewed_at = clock.now()
    log_action(
        by, OperatorAction.REPORTS_REVIEWED, company_id=company_id, detail=str(len(complaints))
    )
    _resume_sms(db.session.get_one(Company, company.id, populate_existing=True))  # closed or not


def _verify(by: Operator, company: Company) -> None:
    if not company.is_verified:
        company.is_verified = True
        company.verification_asked_at = company.why_not_verified = None
        _record(by, company, OperatorAction.VERIFIED, Cause.VERIFIED, detail=company.name)
        _resume_sms(company)
    if name := company.pending_name:
        was = settings_of(company)
        company.name, company.pending_name = name, None
        record_change(company, None, Cause.NAME_APPROVED, was=was)
        log_action(by, OperatorAction.NAME_APPROVED, company_id=company.id, detail=name)


def _refuse_name(by: Operator, company: Company, reason: str | None) -> None:
    if name := company.pending_name:
        company.pending_name = None
        _record(
            by, company, OperatorAction.NAME_REFUSED, Cause.NAME_REFUSED, detail=name, reason=reason
        )


def _resume_sms(company: Company) -> None:
    if company.sms_are_paused:
        company.sms_are_paused = False
        wake_paused_sms(company.id)
        record_change(company, None, Cause.SMS_RESUMED)


def _lock(by: Operator, company_id: UUID) -> CompanyInfo:
    authorize_operator(by)
    return get_company(company_id, Lock.EXCLUSIVE)


def _record(
    by: Operator,
    company: Company,
    action: OperatorAction,
    cause: Cause,
    *,
    detail: str | None = None,
    reason: str | None = None,
) -> None:
    told = None if cause is Cause.VERIFIED else " — ".join(filter(None, (detail, reason)))
    record_change(company, None, cause, note=told or None)
    log_action(by, action, company_id=company.id, detail=detail, reason=reason)
