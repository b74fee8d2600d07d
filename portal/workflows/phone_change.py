"""Moving one's own account to another phone, by proving first the old one and then the new."""

from uuid import UUID

from portal.accounts.codes import Challenge, Purpose, issue_code, redeem_code, was_just_proven
from portal.accounts.sessions import change_phone
from portal.accounts.users import User
from portal.apps.grants import end_void_grants
from portal.companies.member_changes import announce_account
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.notifications.queueing import queue_code


class OldPhoneNotProven(Refusal):
    code = "IDENTITY_PHONE_NOT_PROVEN"
    status = 409
    message = N_("Too much time has passed. Start changing the number again")


def send_code_to_old_phone(user: User, address: str) -> None:
    _send_code(old_phone_challenge(user, address))


def prove_old_phone(user: User, address: str, typed: str, form: str | None = None) -> bool:
    return redeem_code(old_phone_challenge(user, address), typed, form=form)


def send_code_to_new_phone(user: User, address: str, phone: str) -> None:
    _send_code(new_phone_challenge(user, address, phone))


def move_to_new_phone(user: User, address: str, phone: str, typed: str) -> bool:
    """False for a wrong code; commit even then. Only a proven number is told that it is taken."""
    if not redeem_code(new_phone_challenge(user, address, phone), typed):
        return False
    set_phone(user.id, phone, actor_id=user.id)
    return True


def set_phone(user_id: UUID, phone: str, actor_id: UUID | None) -> None:
    """Whoever got in with the old number is put out, of the companies' apps too."""
    change_phone(user_id, phone)
    announce_account(user_id, actor_id)
    end_void_grants(user_id=user_id)


def old_phone_challenge(user: User, address: str) -> Challenge:
    return Challenge(user.phone_number, Purpose.CHANGE_PHONE, f"{user.id} old", address)


def new_phone_challenge(user: User, address: str, phone: str) -> Challenge:
    if not was_just_proven(old_phone_challenge(user, address)):
        raise OldPhoneNotProven
    return Challenge(phone, Purpose.CHANGE_PHONE, f"{user.id} new", address)


def _send_code(challenge: Challenge) -> None:
    queue_code(challenge, issue_code(challenge))
