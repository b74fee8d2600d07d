"""A code for someone who has only a join link to show."""

from portal.accounts.codes import Challenge, Purpose, issue_code
from portal.companies.locks import get_company
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.core.phones import region_of
from portal.joining.links import lock_link
from portal.joining.models import JoinLink
from portal.settings import current_settings
from portal.signin.who_pays_for_codes import codes_of
from portal.sms.limits import daily_quota
from portal.sms.models import MessageKind
from portal.sms.queueing import queue_code


class NoMoreCodes(Refusal):
    code = "IDENTITY_JOIN_LINK_HAS_NO_CODES"
    status = 429
    message = N_("This link can send no more codes for now. Ask the company to invite your number")


def join_challenge(phone: str, address: str) -> Challenge:
    """One allowance for all links, or each new link would buy more SMS to one phone."""
    return Challenge(phone, Purpose.SIGN_IN, f"{phone} join link", address)


def send_join_code(link: JoinLink, challenge: Challenge) -> None:
    """It costs and refuses the same for every phone, or it would tell which have accounts."""
    if region_of(challenge.phone) not in current_settings().phone_regions:
        abroad = N_(
            "This link sends no codes to this country. Ask the company to invite your number"
        )
        raise InvalidInput.at("phoneNumber", gettext(abroad))
    queue_code(challenge, issue_code(challenge), MessageKind.SIGN_UP)
    link, company = lock_link(link.id), get_company(link.company_id)
    can_go = (
        link.codes_left > 0
        and not company.sms_are_paused
        and daily_quota(MessageKind.SIGN_UP).left()
    )
    if not (can_go and codes_of(company).take(1)):
        raise NoMoreCodes
    link.codes_left -= 1
