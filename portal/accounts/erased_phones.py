"""An erased person's numbers, sealed, until the record of removals has had time to copy them."""

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from sqlalchemy import exists, select
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.events import PersonChange
from portal.core import clock
from portal.core.db.session import Model, db
from portal.core.events.log import Event
from portal.core.signing import seal, unseal

_PURPOSE = "removal"


class ErasedPhone(Model):
    __tablename__ = "erased_phones"

    subject_id: Mapped[UUID] = mapped_column(primary_key=True)  # of the erasure's event
    sealed: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime]


def seal_phone(phone: str) -> str:
    return seal(_PURPOSE, phone)


def unseal_phone(sealed: str) -> str | None:
    """The phone, or None if it was sealed under another secret key."""
    return unseal(_PURPOSE, sealed)


def note_erased_phones(subject_id: UUID, phones: Iterable[str]) -> None:
    about = {"subject_id": subject_id, "created_at": clock.now()}
    db.session.add_all(ErasedPhone(sealed=seal_phone(phone), **about) for phone in phones)


def sealed_phones_of(subject_id: UUID) -> list[str]:
    return list(db.session.scalars(select(ErasedPhone.sealed).filter_by(subject_id=subject_id)))


def was_just_erased_in(company_id: UUID, phone: str) -> bool:
    """Whether the company erased someone under this number while these rows still last."""
    erasure = exists().where(
        Event.subject_id == ErasedPhone.subject_id,
        Event.cause == PersonChange.ERASED_IN_A_COMPANY,
        Event.payload["ids"][0].as_string() == str(company_id),
    )
    return phone in map(unseal_phone, db.session.scalars(select(ErasedPhone.sealed).where(erasure)))
