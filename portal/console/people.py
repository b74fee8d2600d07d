"""Helping one person, whom the operator knows by their phone or id. There is no list of people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select

from portal.accounts.codes import Lockout, lockout_of
from portal.accounts.former_phones import left_without_a_phone
from portal.accounts.operator_log import OperatorAction, log_action
from portal.accounts.operators import SHELL, Operator, authorize_operator
from portal.accounts.passkeys import passkeys_of
from portal.accounts.sign_in_links import issue_sign_in_link
from portal.accounts.users import (
    PhoneRequest,
    User,
    UserNotFound,
    find_or_create_user,
    find_user,
    get_live_user,
    get_user,
)
from portal.companies.access import Access
from portal.companies.access_checks import companies_of
from portal.companies.events import Cause, MemberHelped
from portal.console.account_recovery import Recovered, recover_account
from portal.core.db.paging import PageRequest
from portal.core.db.session import db, rehearsal
from portal.core.documents import Request, Sentence
from portal.core.errors import ConcurrencyConflict, Forbidden, InvalidInput
from portal.core.events.log import Change, record
from portal.core.i18n import N_, gettext
from portal.core.phones import is_erased, mask_phone
from portal.invitations.links import short_id
from portal.invitations.reading.queries import count_waiting_for
from portal.recovery.merging import merge_accounts
from portal.retention.erasure import Erased, erase_person
from portal.settings import current_settings
from portal.signin.by_code import sign_in_challenge
from portal.signin.phone_change import old_phone_challenge
from portal.signin.who_pays_for_codes import inviters_of
from portal.sms.models import Message
from portal.sms.sender.attempts import Attempt, attempts_of
from portal.staff.queries import records_waiting_for

_CODES_SHOWN = 10


class OwnAccount(Forbidden):
    message = N_("Ask another operator to erase your account")


class NotANewInvitee(ConcurrencyConflict):
    message = N_("This was changed after you opened the page, so nothing was saved")


class Justified(Request):
    reason: Sentence | None = None


class _ById(Request):
    phone_number: UUID


class Move(PhoneRequest, Justified):
    end_integrations: bool = True


@dataclass(frozen=True)
class PersonSummary:
    phone: str
    user: User | None
    companies: list[Access]
    waiting: int  # invitations. Whose they are is not the operator's to browse
    only_unverified_wait: bool
    codes: Sequence[Message]  # the latest first
    lockout: Lockout
    attempts: Mapping[UUID, Sequence[Attempt]]  # of each code
    passkeys: int
    without_a_phone: Sequence[User]  # accounts that released this number


def look_up(by: Operator, fields: object) -> PersonSummary:
    authorize_operator(by)
    person = person_with(by, _phone_named_in(fields))
    user_id = person.user.id if person.user else None
    log_action(
        by, OperatorAction.PERSON_LOOKED_UP, user_id=user_id, detail=mask_phone(person.phone)
    )
    return person


def _phone_named_in(fields: object) -> str:
    """Reads a phone, or an account's id, which is all that someone with no phone is known by."""
    try:
        user = db.session.get(User, _ById.read(fields).phone_number)
    except InvalidInput:
        return PhoneRequest.read(fields).phone_number
    if user is None or is_erased(user.phone_number):
        raise InvalidInput.at("phoneNumber", UserNotFound().title)
    return user.phone_number


def person_with(by: Operator, phone: str) -> PersonSummary:
    authorize_operator(by)
    user, challenges = find_user(phone), [sign_in_challenge(phone, address="")]
    if user:
        challenges.append(old_phone_challenge(user, address=""))
    codes = select(Message).where(Message.phone_number == phone, Message.company_id.is_(None))
    latest = db.session.scalars(codes.order_by(Message.created_at.desc()).limit(_CODES_SHOWN)).all()
    return PersonSummary(
        phone,
        user,
        companies_of(user.id) if user else [],
        _count_waiting(phone),
        user is None and {company.is_verified for company in inviters_of(phone)} == {False},
        latest,
        lockout_of(challenges, {code.challenge for code in latest if code.challenge}),
        attempts_of(latest),
        len(passkeys_of(user.id)) if user else 0,
        left_without_a_phone(phone),
    )


def issue_link(by: Operator, user_id: UUID, fields: object) -> str:
    authorize_operator(by, freshly_proven=True)
    reason = reason_given(by, Justified.read(fields))
    url = current_settings().base_url + issue_sign_in_link(user_id)
    _tell_their_companies(user_id, Cause.LINK_ISSUED)
    log_action(by, OperatorAction.LINK_ISSUED, user_id=user_id, reason=reason)
    return url


def let_invitee_in(by: Operator, phone: str, fields: object) -> str:
    """Makes the account that an invitee's first code would have made, and a link into it."""
    authorize_operator(by, freshly_proven=True)
    reason = reason_given(by, Justified.read(fields))
    if find_user(phone) or not _count_waiting(phone):
        raise NotANewInvitee
    user = find_or_create_user(phone)
    log_action(by, OperatorAction.USER_CREATED, user_id=user.id, reason=reason)
    return issue_link(by, user.id, fields)


def move_account(by: Operator, user_id: UUID, fields: object) -> Recovered:
    authorize_operator(by, freshly_proven=True)
    move, old_phone = Move.read(fields), get_live_user(user_id).phone_number
    reason = reason_given(by, move)
    if by != SHELL and move.phone_number == old_phone:  # a command may do it to end integrations
        raise InvalidInput.at("phoneNumber", gettext("The account has this number already"))
    return set_recovered_phone(by, user_id, move, reason)


def set_recovered_phone(by: Operator, user_id: UUID, move: Move, reason: str | None) -> Recovered:
    old_phone = get_user(user_id).phone_number
    recovered = recover_account(user_id, move.phone_number, end_integrations=move.end_integrations)
    _tell_their_companies(user_id, Cause.PHONE_SET)
    detail = f"{mask_phone(old_phone)} → {mask_phone(move.phone_number)}"
    log_action(by, OperatorAction.PHONE_SET, user_id=user_id, detail=detail, reason=reason)
    return recovered


def merge(by: Operator, keep_id: UUID, drop_id: UUID, fields: object) -> None:
    authorize_operator(by, freshly_proven=True)
    reason = reason_given(by, Justified.read(fields))
    merge_accounts(keep_id, drop_id)
    log_action(
        by, OperatorAction.MERGED, user_id=keep_id, detail=f"← {short_id(drop_id)}", reason=reason
    )


def foresee_erasure(by: Operator, phone: str) -> Erased:
    authorize_operator(by, freshly_proven=True)
    _require_not_own(by, phone)
    with rehearsal():
        return erase_person(phone)


def erase(by: Operator, phone: str, fields: object) -> Erased:
    authorize_operator(by, freshly_proven=True)
    reason = reason_given(by, Justified.read(fields))
    _require_not_own(by, phone)
    erased = erase_person(phone)
    log_action(
        by, OperatorAction.ERASED, user_id=erased.user_id, detail=mask_phone(phone), reason=reason
    )
    return erased


def _require_not_own(by: Operator, phone: str) -> None:
    if by.user_id and get_user(by.user_id).phone_number == phone:
        raise OwnAccount


def reason_given(by: Operator, request: Justified) -> str | None:
    """The reason, which only a command may leave out."""
    if by != SHELL and not request.reason:
        raise InvalidInput.at("reason", gettext("Fill this in"))
    return request.reason


def _tell_their_companies(user_id: UUID, cause: Cause) -> None:
    """Notes it, without the reason, in the Activity of each company where they can act."""
    run_by_them = (held.company for held in companies_of(user_id) if held.kept.manages_anything)
    helped = (MemberHelped(company_id=company.id, user_id=user_id) for company in run_by_them)
    record(*(Change(user_id, payload, None, cause) for payload in helped))


def _count_waiting(phone: str) -> int:
    """Counts invitations and staff records alike."""
    return count_waiting_for(phone) + len(records_waiting_for(phone, PageRequest()).items)
