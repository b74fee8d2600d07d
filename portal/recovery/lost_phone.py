"""A manager vouches for a member's new number, the person proves it, and an operator approves.

A company never moves an account by itself, since the account may open other companies' doors.
"""

import enum
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, String, exists, select, update
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.codes import Challenge, Purpose, issue_code, redeem_code
from portal.accounts.sessions import require_own_ways_in
from portal.accounts.users import PhoneRequest, get_user
from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.events import Cause, MemberHelped
from portal.companies.locks import Lock, get_company
from portal.companies.models import CHANGE_MEMBERS, Membership, PausedFor
from portal.core import clock
from portal.core.db.session import Model, db, references
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.core.events.log import Change, record
from portal.core.i18n import N_, gettext
from portal.invitations.inviting.quota import quota_of, spend_from
from portal.invitations.links import short_id
from portal.settings import current_settings
from portal.signin.who_pays_for_codes import codes_of
from portal.sms.direct import queue_direct, texts_today
from portal.sms.limits import PER_PHONE_A_DAY
from portal.sms.models import MessageKind
from portal.sms.outcomes import Reason
from portal.sms.queueing import queue_code
from portal.sms.stops import stop_because_of, stops_by_phone
from portal.sms.texts import recovery_text
from portal.team.pausing import pause_as

LINK_PATH = "/r"
LIFETIME = timedelta(days=7)


class RecoveryNotOpen(Refusal):
    code = "IDENTITY_RECOVERY_INVALID_STATUS"
    status = 409
    message = N_("This request is no longer waiting")


class RecoveryStatus(enum.StrEnum):
    ASKED = "Asked"
    PROVEN = "Proven"
    APPROVED = "Approved"
    REFUSED = "Refused"
    CANCELLED = "Cancelled"


class RecoveryRequest(Model):
    __tablename__ = "recovery_requests"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    user_id: Mapped[UUID] = mapped_column(references("users"), index=True)
    phone_number: Mapped[str] = mapped_column(String(32))  # the new one
    status: Mapped[RecoveryStatus]
    vouched_by_user_id: Mapped[UUID] = mapped_column(references("users"))
    vouched_by_key_id: Mapped[UUID | None]
    created_at: Mapped[datetime]
    proven_at: Mapped[datetime | None]
    expires_at: Mapped[datetime]

    @property
    def link(self) -> str:
        return f"{current_settings().base_url}{LINK_PATH}/{short_id(self.id)}"


_IS_UNDECIDED = RecoveryRequest.status.in_([RecoveryStatus.ASKED, RecoveryStatus.PROVEN])
_IS_OF_THIS_PAUSE = exists().where(
    Membership.company_id == RecoveryRequest.company_id,
    Membership.user_id == RecoveryRequest.user_id,
    Membership.paused_at <= RecoveryRequest.created_at,
)


def is_open() -> ColumnElement[bool]:
    """True until it is decided or runs out, or the member is resumed or removed."""
    return _IS_UNDECIDED & (RecoveryRequest.expires_at > clock.now()) & _IS_OF_THIS_PAUSE


def report_lost_phone(actor: Actor, user_id: UUID, fields: object) -> RecoveryRequest:
    """Pauses the member, and texts the new number a link. The same number again gives the first."""
    access = authorize(actor, CHANGE_MEMBERS, Lock.EXCLUSIVE)
    company, phone = access.company, PhoneRequest.read(fields).phone_number
    require_own_ways_in()
    pause_as(access, user_id, PausedFor.LOST_PHONE, None)
    company.require_open_to_agents()
    if phone == get_user(user_id).phone_number:
        raise InvalidInput.at("phoneNumber", gettext("The account has this number already"))
    theirs = (RecoveryRequest.company_id == company.id, RecoveryRequest.user_id == user_id)
    if earlier := db.session.scalar(
        select(RecoveryRequest).where(*theirs, is_open()).filter_by(phone_number=phone)
    ):
        return earlier
    replaced = update(RecoveryRequest).where(*theirs, _IS_UNDECIDED)
    db.session.execute(replaced.values(status=RecoveryStatus.CANCELLED))
    request = RecoveryRequest(
        id=uuid4(),
        company_id=company.id,
        user_id=user_id,
        phone_number=phone,
        status=RecoveryStatus.ASKED,
        vouched_by_user_id=actor.user_id,
        vouched_by_key_id=actor.key_id,
        created_at=clock.now(),
        expires_at=clock.now() + LIFETIME,
    )
    db.session.add(request)
    helped = MemberHelped(company_id=company.id, user_id=user_id)
    record(Change(user_id, helped, actor.user_id, Cause.RECOVERY_ASKED))
    is_rested = texts_today(company.id, [phone])[phone] < PER_PHONE_A_DAY
    if is_rested and not stops_by_phone(company.id, [phone]):  # the manager has the link too
        texts = {phone: recovery_text(company.name_in_sms, request.link)}
        queue_direct(MessageKind.RECOVERY, company.id, texts, stale_at=request.expires_at)
    spend_from(quota_of(company), 1)
    return request


def latest_request(access: Access, membership: Membership) -> RecoveryRequest | None:
    """Of a member whom the manager sees, since their present pause began."""
    if membership.paused_at is None:
        return None
    theirs = select(RecoveryRequest).filter_by(
        company_id=access.company.id, user_id=membership.user_id
    )
    latest = theirs.where(_IS_OF_THIS_PAUSE).order_by(RecoveryRequest.created_at.desc())
    return db.session.scalar(latest.limit(1))


def find_open_request(request_id: UUID, *, lock: bool = False) -> RecoveryRequest | None:
    query = select(RecoveryRequest).where(RecoveryRequest.id == request_id, is_open())
    locked = query.with_for_update(of=RecoveryRequest).execution_options(populate_existing=True)
    return db.session.scalar(locked if lock else query)


def challenge_of(request: RecoveryRequest, address: str) -> Challenge:
    """One allowance for all requests, or each new one would buy more SMS to one phone."""
    return Challenge(
        request.phone_number, Purpose.CHANGE_PHONE, f"{request.phone_number} recovery", address
    )


def send_recovery_code(request: RecoveryRequest, challenge: Challenge) -> None:
    company = get_company(request.company_id)
    queue_code(
        challenge,
        issue_code(challenge),
        MessageKind.CODE if company.is_verified else MessageKind.SIGN_UP,
    )
    if not (budget := codes_of(company)).take(1):
        raise RateLimited(budget.resets_at - clock.now())


def prove_new_phone(request_id: UUID, challenge: Challenge, typed: str) -> bool:
    """Passes the request to the operator. It signs nobody in. Commit even when this gives False."""
    if (request := find_open_request(request_id, lock=True)) is None:
        raise RecoveryNotOpen
    if request.status is RecoveryStatus.ASKED and redeem_code(challenge, typed):
        request.status, request.proven_at = RecoveryStatus.PROVEN, clock.now()
    return request.status is RecoveryStatus.PROVEN


def disown(request_id: UUID) -> None:
    """“This is not me” ends a request whose number nobody has proven, and stops the SMS."""
    request = find_open_request(request_id, lock=True)
    if request and request.status is RecoveryStatus.ASKED:
        request.status = RecoveryStatus.CANCELLED
        stop_because_of(request, Reason.WRONG_PERSON)
