"""A company that started itself asks the operator to vouch for it."""

from portal.companies.access import Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.changing import record_change, to_change
from portal.companies.events import Cause
from portal.companies.locks import Lock
from portal.core import clock
from portal.core.errors import Refusal
from portal.core.i18n import N_


class NothingToCheck(Refusal):
    code = "IDENTITY_PROFILE_INCOMPLETE"
    status = 409
    message = N_("First save a tax number or a website for the operator to check")


def ask_to_be_verified(actor: Actor) -> None:
    company = to_change(authorize_owner(actor, Lock.EXCLUSIVE).company)
    if company.is_verified or company.verification_asked_at:
        return
    if not (company.tax_number or company.website):
        raise NothingToCheck
    company.verification_asked_at, company.why_not_verified = clock.now(), None
    record_change(company, actor.user_id, Cause.VERIFICATION_ASKED)
