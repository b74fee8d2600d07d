"""Which account had a number, and when. A phone is not a person (rule 12)."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, String, false, func, or_, select
from sqlalchemy.orm import Mapped, QueryableAttribute, mapped_column

from portal.accounts.users import IS_IN_USE, User
from portal.core import clock
from portal.core.db.session import Model, db, references
from portal.core.phones import NONE_PREFIX, is_a_number

_EVER = datetime.min.replace(tzinfo=UTC)


class FormerPhone(Model):
    __tablename__ = "former_phones"

    phone_number: Mapped[str] = mapped_column(String(32), primary_key=True)
    left_at: Mapped[datetime] = mapped_column(primary_key=True)
    user_id: Mapped[UUID] = mapped_column(references("users"), primary_key=True, index=True)


@dataclass(frozen=True)
class PhonePeriod:
    """One person's time with a number. It begins when the account before them left it."""

    phone: str
    since: datetime
    until: datetime | None  # none if they have it now

    @property
    def had_an_earlier_holder(self) -> bool:
        return self.since != _EVER


def note_former_phone(user_id: UUID, phone: str) -> None:
    if is_a_number(phone):
        db.session.add(FormerPhone(phone_number=phone, left_at=clock.now(), user_id=user_id))


def left_without_a_phone(phone: str) -> list[User]:
    """The accounts that once had this number and now have none, so that nobody can look them up."""
    had_it = select(FormerPhone.user_id).where(FormerPhone.phone_number == phone)
    query = select(User).where(
        User.id.in_(had_it), IS_IN_USE, User.phone_number.startswith(NONE_PREFIX)
    )
    return list(db.session.scalars(query.order_by(User.created_at)))


def earlier_holders(phone: str) -> list[User]:
    """The accounts that have left this number, the latest first."""
    query = select(User).join(FormerPhone).where(FormerPhone.phone_number == phone)
    return list(db.session.scalars(query.order_by(FormerPhone.left_at.desc())).unique())


def phone_periods(phone: str, user_id: UUID | None) -> list[PhonePeriod]:
    """The periods of whoever has this number now: with it, then with those they have left."""
    left = select(FormerPhone.phone_number, FormerPhone.left_at)
    ends = [(phone, None), *db.session.execute(left.where(FormerPhone.user_id == user_id))]
    return [PhonePeriod(each, _began(each, until, user_id), until) for each, until in ends]


def within(
    periods: list[PhonePeriod], phone: QueryableAttribute[Any], time: QueryableAttribute[datetime]
) -> ColumnElement[bool]:
    """True of a row that was made for one of these numbers while it was this person's."""
    each = (
        (phone == p.phone) & (time.between(p.since, p.until) if p.until else time > p.since)
        for p in periods
    )
    return or_(false(), *each)


def has_passed_on(period: PhonePeriod) -> bool:
    """Whether another account has had the number since, and left it too."""
    later = (FormerPhone.phone_number == period.phone) & (FormerPhone.left_at > period.until)
    return db.session.scalar(select(FormerPhone.user_id).where(later).limit(1)) is not None


def _began(phone: str, until: datetime | None, user_id: UUID | None) -> datetime:
    others = select(func.max(FormerPhone.left_at)).where(
        FormerPhone.phone_number == phone, FormerPhone.user_id.is_distinct_from(user_id)
    )
    return (
        db.session.scalar(others.where(FormerPhone.left_at < until) if until else others) or _EVER
    )
