"""The account that a platform's claims name, at its sign-in and in its tokens alike."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from uuid import UUID

from portal.accounts.former_phones import phone_periods
from portal.accounts.outside_tokens import TokenFault, TokenRefused, subject_of
from portal.accounts.users import NameRequest, PhoneTaken, User, insert_user
from portal.core.db.session import db
from portal.core.errors import InvalidInput
from portal.core.phones import (
    NotAMobile,
    UnreadablePhone,
    is_a_number,
    no_phone,
    read_phone,
)
from portal.signin.phone_change import set_phone


def account_of(claims: Mapping[str, Any]) -> User:
    """Finds the account by `sub` alone, or makes it if the claims have a verified phone."""
    user_id = subject_of(claims)
    user = db.session.get(User, user_id) or _make(user_id, claims)
    if user.is_gone:
        raise TokenRefused(TokenFault.ERASED_USER, user_id)
    return user


def follow_phone(user: User, claims: Mapping[str, Any]) -> bool:
    """Moves the locked account to the claims' verified mobile, and says whether it moved.

    Never back to a number that it has left: the provider may not have heard of that change.
    """
    phone = _verified_phone(claims)
    if phone is None or not is_a_number(phone):
        return False
    if phone in {period.phone for period in phone_periods(user.phone_number, user.id)}:
        return False
    user_id = user.id  # a failed flush leaves the object unreadable
    try:
        set_phone(user_id, phone, actor_id=None)
    except PhoneTaken:
        raise TokenRefused(TokenFault.PHONE_TAKEN, user_id) from None
    return True


def _make(user_id: UUID, claims: Mapping[str, Any]) -> User:
    if (phone := _verified_phone(claims)) is None:
        raise TokenRefused(TokenFault.UNKNOWN_USER, user_id)
    # Another request may be making the same account.
    if user := insert_user(user_id, phone, _name(claims)) or db.session.get(User, user_id):
        return user
    raise TokenRefused(TokenFault.PHONE_TAKEN, user_id)


def _verified_phone(claims: Mapping[str, Any]) -> str | None:
    """A landline gives the placeholder, as it does in an import."""
    written, verified = claims.get("phone_number"), claims.get("phone_number_verified")
    if not (isinstance(written, str) and (verified is True or verified == "true")):
        return None
    try:
        return read_phone(written)
    except NotAMobile:
        return no_phone()
    except UnreadablePhone:
        return None


def _name(claims: Mapping[str, Any]) -> str | None:
    with suppress(InvalidInput):
        return NameRequest.read({"name": claims.get("name")}).name
    return None
