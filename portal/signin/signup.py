"""An agency starts by itself, while sign-up is on."""

from sqlalchemy import select

from portal.accounts.codes import Challenge, Purpose, issue_code
from portal.accounts.users import User, find_user, lock_user
from portal.companies.lifecycle import CompanyRequest, create_company
from portal.companies.members.events import rename_member
from portal.companies.members.memberships import holders_of
from portal.companies.models import Company, CompanyInfo, CompanyStatus, owner_role_id
from portal.core import clock
from portal.core.db.quotas import DailyQuota
from portal.core.db.session import db
from portal.core.documents import Name, Request
from portal.core.errors import Forbidden, InvalidInput, RateLimited, Refusal
from portal.core.i18n import N_, gettext
from portal.core.phones import region_of
from portal.core.text import search_key
from portal.invitations.reading.search import note_account_name
from portal.settings import current_settings
from portal.sms.limits import daily_quota
from portal.sms.models import MessageKind
from portal.sms.queueing import queue_code

MAX_UNVERIFIED_COMPANIES = 3


class SignUpIsOff(Forbidden):
    message = N_("On this portal, the operator adds each agency")


class NoMoreSignUps(RateLimited):
    message = N_("No more agencies can start today. Try again in %(wait)s")


class TooManyCompanies(Refusal):
    code = "IDENTITY_TOO_MANY_COMPANIES"
    status = 409
    message = N_("You have started three agencies that were never verified, which is the limit")


class AnotherIsStopped(TooManyCompanies):
    message = N_("An agency that you started waits for the operator, so you cannot start another")


class StartRequest(Request):
    owner_name: Name
    name: Name


def require_sign_up() -> None:
    if not current_settings().signup:
        raise SignUpIsOff


def sign_up_challenge(phone: str, address: str) -> Challenge:
    """Apart from sign-in's, where an unknown phone may have just drawn a code that never went."""
    return Challenge(phone, Purpose.SIGN_IN, f"{phone} sign-up", address)


def send_sign_up_code(challenge: Challenge) -> None:
    """Each refusal holds for every phone, or it would tell which have accounts."""
    require_sign_up()
    settings = current_settings()
    if region_of(challenge.phone) not in settings.phone_regions:
        abroad = gettext("An agency cannot start with a number of this country")
        raise InvalidInput.at("phoneNumber", abroad)
    quota = _sign_up_codes()
    used_up = NoMoreSignUps(quota.resets_at - clock.now())
    if codes_are_used_up():
        raise used_up
    kind = MessageKind.CODE if find_user(challenge.phone) else MessageKind.SIGN_UP
    queue_code(challenge, issue_code(challenge), kind)
    if kind is MessageKind.SIGN_UP and not quota.take(1):
        raise used_up


def codes_are_used_up() -> bool:
    return not (_sign_up_codes().left() and daily_quota(MessageKind.SIGN_UP).left())


def _sign_up_codes() -> DailyQuota:
    return DailyQuota("sign-up codes", current_settings().signup_codes_per_day)


def start_agency(founder: User, fields: object) -> CompanyInfo:
    """Starting the same one again gives the first."""
    require_sign_up()
    request, founder = StartRequest.read(fields), lock_user(founder.id)
    earlier = db.session.scalars(select(Company).where(Company.founder_id == founder.id)).all()
    for company in earlier:
        is_the_same = search_key(company.name) == search_key(request.name)
        if is_the_same and founder.id in holders_of(company.id, owner_role_id()):
            return company
    if any(c.sms_are_paused or c.status is CompanyStatus.SUSPENDED for c in earlier):
        raise AnotherIsStopped
    # Closed ones count, or closing would renew the quota of invitations.
    if sum(not company.is_verified for company in earlier) >= MAX_UNVERIFIED_COMPANIES:
        raise TooManyCompanies
    rename_member(founder, request.owner_name)
    note_account_name(founder)
    wanted = CompanyRequest.model_construct(name=request.name, owner_phone=founder.phone_number)
    return create_company(wanted, verified=False).company
