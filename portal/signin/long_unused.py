"""A code alone does not open a long-unused account: its number may have passed to a stranger."""

from datetime import timedelta

from sqlalchemy import select

from portal.accounts.users import AccountMismatch, User
from portal.companies.models import Membership
from portal.core import clock
from portal.core.db.rate_limits import Counter, Limit
from portal.core.db.session import db
from portal.core.i18n import N_
from portal.core.text import are_one_name

UNUSED_AFTER = timedelta(days=180)

_WRONG_NAMES = (Limit(5, timedelta(days=1)),)


class LongUnused(AccountMismatch):
    message = N_("This account has long been unused. Give the name on it, or start a new account")


def is_long_unused(user: User) -> bool:
    """An account with no name that never had a place holds nothing to protect."""
    if (user.last_used_at or user.created_at) > clock.now() - UNUSED_AFTER:
        return False
    return bool(user.name or user.is_operator or _places_of(user))


def is_the_name_on(user: User, typed: str | None) -> bool:
    """Compares with its own name or, if it has none, with what its companies call it."""
    if not typed:
        return False
    _wrong_names(user.phone_number).check()
    places = [] if user.name else _places_of(user)
    names = [user.name, *(name for each in places for name in (each.display_name, each.invited_as))]
    return any(are_one_name(typed, name) for name in names)


def count_wrong_name(phone: str) -> None:
    _wrong_names(phone).hit()


def _wrong_names(phone: str) -> Counter:
    return Counter(f"names:{phone}", _WRONG_NAMES)


def _places_of(user: User) -> list[Membership]:
    return list(db.session.scalars(select(Membership).where(Membership.user_id == user.id)))
