"""Signing in by SMS code."""

from portal.accounts.codes import Challenge, Purpose, issue_code, redeem_code
from portal.accounts.sessions import is_known_browser, is_known_network, remember_network
from portal.accounts.users import User, find_or_create_user, find_user
from portal.core.rate_limits import network_of
from portal.notifications.code_costs import kind_of_code_for_invitee
from portal.notifications.messages import Kind
from portal.notifications.queueing import queue_code


def sign_in_challenge(phone: str, address: str, browser: str | None = None) -> Challenge:
    user = find_user(phone)
    if user and browser and is_known_browser(user.id, browser):
        return Challenge(phone, Purpose.SIGN_IN, f"{phone} {browser}", address)
    is_known = user is not None and is_known_network(user.id, network_of(address))
    return Challenge(phone, Purpose.SIGN_IN, phone, address, is_known)


def send_sign_in_code(challenge: Challenge) -> None:
    """Only phones that we know get an SMS, but the answer and the limits are the same for all."""
    kind = Kind.CODE if find_user(challenge.phone) else kind_of_code_for_invitee(challenge.phone)
    code = issue_code(challenge, decoy=kind is None)
    if kind:
        queue_code(challenge, code, kind)


def sign_in_with_code(challenge: Challenge, typed: str, *, form: str | None = None) -> User | None:
    """Proving a phone for the first time creates its account. Commit even when this gives None."""
    if not redeem_code(challenge, typed, form=form):
        return None
    user = find_or_create_user(challenge.phone)
    remember_network(user.id, challenge.network)
    return user
