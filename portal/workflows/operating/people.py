"""Helping one person, whom the operator knows by their phone. There is no list of people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from sqlalchemy import select

from portal.accounts.operator_log import Deed, log_deed
from portal.accounts.operators import SHELL, Operator, authorize_operator
from portal.accounts.passkeys import passkeys_of
from portal.accounts.sign_in_links import issue_sign_in_link
from portal.accounts.users import PhoneRequest, User, find_user, get_user
from portal.companies.access import Access
from portal.companies.events import Cause, MemberHelped
from portal.companies.queries import companies_of
from portal.core.database import db, rehearsal
from portal.core.documents import Request, Sentence
from portal.core.errors import Forbidden, InvalidInput
from portal.core.events import Change, record
from portal.core.i18n import N_, gettext
from portal.core.phones import mask_phone
from portal.invitations.queries import count_waiting_for
from portal.notifications.attempts import Attempt, attempts_of
from portal.notifications.code_costs import inviters_of
from portal.notifications.messages import Message
from portal.settings import current_settings
from portal.workflows.erasure import Erased, erase_person
from portal.workflows.recovery import Recovered, recover_account
from portal.workflows.sign_in import sign_in_challenge

_CODES_SHOWN = 10


class OwnAccount(Forbidden):
    message = N_("Ask another operator to erase your account")


class Justified(Request):
    reason: Sentence | None = None


class Move(PhoneRequest, Justified):
    end_integrations: bool = False


@dataclass(frozen=True)
class Person:
    phone: str
    user: User | None
    companies: list[Access]
    waiting: int  # invitations. Whose they are is not the operator's to browse
    only_unverified_wait: bool
    codes: Sequence[Message]  # the latest first
    cannot_ask_for: timedelta  # from a browser that the account has not used
    cannot_guess_for: timedelta
    attempts: Mapping[UUID, Sequence[Attempt]]  # of each code
    passkeys: int


def look_up(by: Operator, fields: object) -> Person:
    authorize_operator(by)
    person = person_with(by, PhoneRequest.read(fields).phone_number)
    user_id = person.user.id if person.user else None
    log_deed(by, Deed.PERSON_LOOKED_UP, user_id=user_id, detail=mask_phone(person.phone))
    return person


def person_with(by: Operator, phone: str) -> Person:
    authorize_operator(by)
    user, challenge = find_user(phone), sign_in_challenge(phone, address="")
    codes = select(Message).where(Message.phone_number == phone, Message.company_id.is_(None))
    latest = db.session.scalars(codes.order_by(Message.created_at.desc()).limit(_CODES_SHOWN)).all()
    return Person(
        phone,
        user,
        companies_of(user.id) if user else [],
        count_waiting_for(phone),
        user is None and {company.is_verified for company in inviters_of(phone)} == {False},
        latest,
        challenge.requests.wait(),
        challenge.wrong_guesses.wait(),
        attempts_of(latest),
        len(passkeys_of(user.id)) if user else 0,
    )


def issue_link(by: Operator, user_id: UUID, fields: object) -> str:
    authorize_operator(by, freshly_proven=True)
    reason = _reason(by, Justified.read(fields))
    url = current_settings().base_url + issue_sign_in_link(user_id)
    _tell_their_companies(user_id, Cause.LINK_ISSUED)
    log_deed(by, Deed.LINK_ISSUED, user_id=user_id, reason=reason)
    return url


def move_account(by: Operator, user_id: UUID, fields: object) -> Recovered:
    authorize_operator(by, freshly_proven=True)
    move, old_phone = Move.read(fields), get_user(user_id).phone_number
    reason = _reason(by, move)
    if by != SHELL and move.phone_number == old_phone:  # a command may do it to end integrations
        raise InvalidInput.at("phoneNumber", gettext("The account has this number already"))
    recovered = recover_account(user_id, move.phone_number, end_integrations=move.end_integrations)
    _tell_their_companies(user_id, Cause.PHONE_SET)
    detail = f"{mask_phone(old_phone)} → {mask_phone(move.phone_number)}"
    log_deed(by, Deed.PHONE_SET, user_id=user_id, detail=detail, reason=reason)
    return recovered


def foresee_erasure(by: Operator, phone: str) -> Erased:
    authorize_operator(by, freshly_proven=True)
    _require_not_own(by, phone)
    with rehearsal():
        return erase_person(phone)


def erase(by: Operator, phone: str, fields: object) -> Erased:
    authorize_operator(by, freshly_proven=True)
    reason = _reason(by, Justified.read(fields))
    _require_not_own(by, phone)
    erased = erase_person(phone)
    log_deed(by, Deed.ERASED, user_id=erased.user_id, detail=mask_phone(phone), reason=reason)
    return erased


def _require_not_own(by: Operator, phone: str) -> None:
    if by.user_id and get_user(by.user_id).phone_number == phone:
        raise OwnAccount


def _reason(by: Operator, request: Justified) -> str | None:
    """Scripts have always run these commands without one."""
    if by != SHELL and not request.reason:
        raise InvalidInput.at("reason", gettext("Fill this in"))
    return request.reason


def _tell_their_companies(user_id: UUID, cause: Cause) -> None:
    """Whoever gets in this way can act there. The reason stays in the operators' log."""
    run_by_them = (held.company for held in companies_of(user_id) if held.manages_anything)
    helped = (MemberHelped(company_id=company.id, user_id=user_id) for company in run_by_them)
    record(*(Change(user_id, payload, None, cause) for payload in helped))
