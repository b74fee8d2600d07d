"""Signing in by SMS code."""

from portal.accounts.codes import Challenge, Purpose, issue_code, redeem_code
from portal.accounts.sessions import Proof, is_known_browser, is_known_network, remember_network
from portal.accounts.users import User, find_or_create_user, find_user, note_use
from portal.core.db.rate_limits import network_of
from portal.signin.channels import proof_by
from portal.signin.long_unused import is_long_unused, is_the_name_on
from portal.signin.who_pays_for_codes import kind_of_code_for_invitee
from portal.sms.models import MessageKind
from portal.sms.queueing import queue_code


def sign_in_challenge(phone: str, address: str, browser: str | None = None) -> Challenge:
    user = find_user(phone)
    if user and browser and is_known_browser(user.id, browser):
        return Challenge(phone, Purpose.SIGN_IN, f"{phone} {browser}", address)
    is_known = user is not None and is_known_network(user.id, network_of(address))
    return Challenge(phone, Purpose.SIGN_IN, phone, address, is_known)


def send_sign_in_code(challenge: Challenge) -> None:
    """Only phones that we know get an SMS, but the answer and the limits are the same for all."""
    kind = (
        MessageKind.CODE
        if find_user(challenge.phone)
        else kind_of_code_for_invitee(challenge.phone)
    )
    code = issue_code(challenge, decoy=kind is None)
    if kind:
        queue_code(challenge, code, kind)


def prove_phone(challenge: Challenge, typed: str, *, form: str | None = None) -> Proof | None:
    """Redeems a code. Commit even when this gives None, so that the wrong guess counts."""
    return proof_by(challenge, typed) if redeem_code(challenge, typed, form=form) else None


def open_account(phone: str, address: str, browser: str | None, name: str | None) -> User | None:
    """The account of a proven phone, made if there is none.

    None if it has long been unused and `name` is not the one on it. Then call `count_wrong_name`.
    """
    user, network = find_or_create_user(phone), network_of(address)
    is_familiar = (browser and is_known_browser(user.id, browser)) or is_known_network(
        user.id, network
    )
    if is_long_unused(user) and not (is_familiar or is_the_name_on(user, name)):
        return None
    remember_network(user.id, network)
    note_use(user.id)
    return user
