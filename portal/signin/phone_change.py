"""Moving one's own account to another phone, by proving first the old one and then the new.

A fresh sign-in by passkey stands for the old one, and so does any fresh sign-in if there is none.
"""

from datetime import datetime, timedelta
from uuid import UUID

from portal.accounts.codes import (
    Challenge,
    Purpose,
    has_live_code,
    issue_code,
    last_proven_at,
    redeem_code,
)
from portal.accounts.sessions import SignedIn, change_phone, is_by_passkey, signed_in_at
from portal.accounts.users import User
from portal.companies.members.events import announce_account
from portal.core import clock
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.core.phones import is_a_number, region_of
from portal.joining.asking import end_requests_from_other_numbers
from portal.oidc.grants import end_void_grants
from portal.settings import current_settings
from portal.signin.sign_out import remove_other_passkeys
from portal.sms.queueing import queue_code

_TO_ASK = timedelta(minutes=10)  # for a code to the new phone, once the old one is proven
_TO_FINISH = timedelta(minutes=30)  # outlasts the last code, or call, that can be asked for


class OldPhoneNotProven(Refusal):
    code = "IDENTITY_PHONE_NOT_PROVEN"
    status = 409
    message = N_("Too much time has passed. Start changing the number again")


def require_fit_to_move_to(user: User, phone: str) -> None:
    """Refuses the present number, and one outside the regions: the operator pays for its code."""
    if phone == user.phone_number:
        raise InvalidInput.at("phoneNumber", gettext("This is your current number"))
    if region_of(phone) not in current_settings().phone_regions:
        abroad = N_(
            "The portal sends no code to this country. Ask its operator to change the number"
        )
        raise InvalidInput.at("phoneNumber", gettext(abroad))


def send_code_to_old_phone(user: User, address: str) -> None:
    _send_code(old_phone_challenge(user, address))


def prove_old_phone(user: User, address: str, typed: str) -> bool:
    return redeem_code(old_phone_challenge(user, address), typed)


def send_code_to_new_phone(signed_in: SignedIn, address: str, phone: str) -> None:
    require_fit_to_move_to(signed_in.user, phone)
    if not may_ask_until(signed_in):
        raise OldPhoneNotProven
    _send_code(new_phone_challenge(signed_in, address, phone))


def move_to_new_phone(signed_in: SignedIn, address: str, phone: str, typed: str) -> bool:
    """Moves the account. False for a wrong code; commit even then.

    Only a proven number is told that it is taken.
    """
    user, session_id = signed_in
    if not redeem_code(new_phone_challenge(signed_in, address, phone), typed):
        return False
    remove_other_passkeys(user.id, session_id)
    set_phone(user.id, phone, actor_id=user.id)
    return True


def set_phone(user_id: UUID, phone: str, actor_id: UUID | None) -> None:
    """Sets the number, and signs out whoever got in with the old one, of companies' apps too."""
    change_phone(user_id, phone)
    announce_account(user_id, actor_id)
    end_requests_from_other_numbers(user_id, phone)
    end_void_grants(user_ids=[user_id])


def old_phone_challenge(user: User, address: str) -> Challenge:
    return Challenge(user.phone_number, Purpose.CHANGE_PHONE, f"{user.id} old", address)


def new_phone_challenge(signed_in: SignedIn, address: str, phone: str) -> Challenge:
    """The second step's challenge. A code that was asked for in time gets its whole life."""
    challenge = Challenge(phone, Purpose.CHANGE_PHONE, f"{signed_in.user.id} new", address)
    if may_ask_until(signed_in) or (_deadline(signed_in, _TO_FINISH) and has_live_code(challenge)):
        return challenge
    raise OldPhoneNotProven


def may_ask_until(signed_in: SignedIn) -> datetime | None:
    """When the time to ask for a code to the new phone ends. None if it has."""
    return _deadline(signed_in, _TO_ASK)


def _deadline(signed_in: SignedIn, after_proof: timedelta) -> datetime | None:
    user, session_id = signed_in
    proofs = [last_proven_at(old_phone_challenge(user, address=""))]
    if is_by_passkey(session_id) or not is_a_number(user.phone_number):
        proofs.append(signed_in_at(session_id))
    proven_at = max(filter(None, proofs), default=None)
    return proven_at + after_proof if proven_at and proven_at + after_proof > clock.now() else None


def _send_code(challenge: Challenge) -> None:
    queue_code(challenge, issue_code(challenge))
