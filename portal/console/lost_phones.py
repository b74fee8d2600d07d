"""The operator's queue of lost phones: requests whose new number the person has proven."""

from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select

from portal.accounts.operator_log import OperatorAction, log_action
from portal.accounts.operators import Operator, authorize_operator
from portal.accounts.users import User, find_user, get_user
from portal.companies.access import Access
from portal.companies.access_checks import access_of, companies_of
from portal.companies.api_keys import ApiKey
from portal.companies.locks import Lock, get_company
from portal.companies.models import CompanyInfo
from portal.console import people
from portal.core import clock
from portal.core.db.session import db
from portal.core.errors import ConcurrencyConflict
from portal.core.i18n import N_
from portal.recovery.lost_phone import (
    LIFETIME,
    RecoveryNotOpen,
    RecoveryRequest,
    RecoveryStatus,
    find_open_request,
    is_open,
)
from portal.sms.direct import queue_direct
from portal.sms.models import MessageKind
from portal.sms.texts import recovered_text

LISTED = 50


class AnotherHolder(ConcurrencyConflict):
    message = N_("This was changed after you opened the page, so nothing was saved")


class ApprovalRequest(people.Justified):
    end_integrations: bool = True
    merge_with: UUID | None = None  # the account that the page showed on the new number


class LostPhone(NamedTuple):
    """All that the operator should weigh."""

    request: RecoveryRequest
    company: CompanyInfo
    user: User
    places: list[Access]  # every door that the account opens
    voucher: User
    vouchers_access: Access
    key: ApiKey | None  # with which they vouched
    holder: User | None  # another account, which has the new number
    holders_places: list[Access]


def waiting_requests() -> list[tuple[RecoveryRequest, User]]:
    """The longest waiting first."""
    query = select(RecoveryRequest, User).join(User, User.id == RecoveryRequest.user_id)
    proven = query.where(is_open(), RecoveryRequest.status == RecoveryStatus.PROVEN)
    return list(db.session.execute(proven.order_by(RecoveryRequest.proven_at).limit(LISTED)))


def look_at(by: Operator, request_id: UUID) -> LostPhone:
    authorize_operator(by)
    request = _proven(request_id, lock=False)
    company, holder = get_company(request.company_id), _other_holder(request)
    return LostPhone(
        request,
        company,
        get_user(request.user_id),
        [held.kept for held in companies_of(request.user_id)],
        get_user(request.vouched_by_user_id),
        access_of(request.vouched_by_user_id, company),
        db.session.get(ApiKey, request.vouched_by_key_id) if request.vouched_by_key_id else None,
        holder,
        [held.kept for held in companies_of(holder.id)] if holder else [],
    )


def approve(by: Operator, request_id: UUID, fields: object) -> None:
    """Moves the account to the number. One that has the number already is merged into it."""
    authorize_operator(by, freshly_proven=True)
    approval = ApprovalRequest.read(fields)
    reason, request = people.reason_given(by, approval), _lock_in_order(request_id)
    holder = _other_holder(request)
    if (holder and holder.id) != approval.merge_with:
        raise AnotherHolder
    request.status = RecoveryStatus.APPROVED
    if holder:
        people.merge(by, request.user_id, holder.id, {"reason": reason})
    move = people.Move.model_construct(
        phone_number=request.phone_number, end_integrations=approval.end_integrations
    )
    people.set_recovered_phone(by, request.user_id, move, reason)
    texts = {request.phone_number: recovered_text()}
    queue_direct(MessageKind.RECOVERY, request.company_id, texts, stale_at=clock.now() + LIFETIME)


def refuse(by: Operator, request_id: UUID, fields: object) -> None:
    """The member stays paused until a manager resumes them."""
    authorize_operator(by, freshly_proven=True)
    reason, request = (
        people.reason_given(by, people.Justified.read(fields)),
        _proven(request_id, lock=True),
    )
    request.status = RecoveryStatus.REFUSED
    log_action(
        by,
        OperatorAction.RECOVERY_REFUSED,
        company_id=request.company_id,
        user_id=request.user_id,
        reason=reason,
    )


def _lock_in_order(request_id: UUID) -> RecoveryRequest:
    """Locks both accounts' companies first, so that no manager resumes the member meanwhile."""
    unlocked = _proven(request_id, lock=False)
    user_ids = [unlocked.user_id, *([holder.id] if (holder := _other_holder(unlocked)) else [])]
    for company_id in sorted({held.company.id for id_ in user_ids for held in companies_of(id_)}):
        get_company(company_id, Lock.EXCLUSIVE)
    return _proven(request_id, lock=True)


def _proven(request_id: UUID, *, lock: bool) -> RecoveryRequest:
    request = find_open_request(request_id, lock=lock)
    if request is None or request.status is not RecoveryStatus.PROVEN:
        raise RecoveryNotOpen
    return request


def _other_holder(request: RecoveryRequest) -> User | None:
    holder = find_user(request.phone_number)
    return holder if holder and holder.id != request.user_id else None
