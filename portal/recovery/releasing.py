"""“This is not me: the number is mine now.” The number goes to a new, empty account."""

from uuid import UUID

from portal.accounts.passkeys import Passkey, remove_passkeys
from portal.accounts.sessions import Proven, first_signed_in_at
from portal.accounts.users import User, find_or_create_user, get_user, lock_user
from portal.companies.access_checks import companies_of
from portal.companies.locks import Lock, get_company
from portal.companies.models import PausedFor
from portal.core.errors import ConcurrencyConflict
from portal.core.i18n import N_
from portal.core.phones import is_a_number, no_phone
from portal.signin.phone_change import OldPhoneNotProven, set_phone
from portal.team.pausing import pause


class NeedsAFreshCode(OldPhoneNotProven):
    message = N_("This needs a code from the last 10 minutes")


def release_phone(user_id: UUID, proven: Proven | None, browser: str | None) -> User:
    """Gives the new account. The old one keeps its id and its history, and is paused everywhere."""
    phone = get_user(user_id).phone_number
    if not (proven and proven.is_a_fresh_code and is_a_number(phone)):
        raise NeedsAFreshCode
    company_ids = sorted(held.company.id for held in companies_of(user_id))
    companies = [get_company(id_, Lock.EXCLUSIVE) for id_ in company_ids]
    old = lock_user(user_id)
    places = sorted(held.company.id for held in companies_of(user_id))
    if old.phone_number != phone or places != company_ids:
        raise ConcurrencyConflict
    if old.created_at >= proven.at and not (places or old.name):  # it is new and empty already
        return old
    # A passkey made since this browser first got in is the newcomer's, and would open it again.
    if browser and (since := first_signed_in_at(user_id, browser)):
        remove_passkeys(user_id, Passkey.created_at >= since)
    for company in companies:
        pause(company, user_id, PausedFor.RELEASED_PHONE, None, None)
    set_phone(user_id, no_phone(), actor_id=None)
    return find_or_create_user(phone)
