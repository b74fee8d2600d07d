"""Passkeys. One signs in to an account, and proves no phone."""

from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.events import PersonChange, record_person_change
from portal.accounts.users import NameRequest, lock_user
from portal.core.db.session import Model, db, references
from portal.core.urls import host_of
from portal.settings import current_settings


class Passkey(Model):
    __tablename__ = "passkeys"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    user_id: Mapped[UUID] = mapped_column(references("users"), index=True)
    credential_id: Mapped[bytes] = mapped_column(unique=True)
    public_key: Mapped[bytes]
    sign_count: Mapped[int]
    name: Mapped[str]
    created_at: Mapped[datetime]
    last_used_at: Mapped[datetime | None]


def relying_party() -> str | None:
    """The host that passkeys belong to. None on an IP address, or on http beyond localhost."""
    settings = current_settings()
    host = host_of(settings.base_url)
    is_a_name = ":" not in host and not host.rpartition(".")[2].isdigit()
    return host if host == "localhost" or (is_a_name and settings.is_https) else None


def passkeys_of(user_id: UUID) -> list[Passkey]:
    return list(
        db.session.scalars(
            select(Passkey).where(Passkey.user_id == user_id).order_by(Passkey.created_at)
        )
    )


def rename_passkey(user_id: UUID, passkey_id: UUID, fields: object) -> None:
    own = update(Passkey).where(Passkey.user_id == user_id, Passkey.id == passkey_id)
    db.session.execute(own.values(name=NameRequest.read(fields).name))


def remove_passkeys(user_id: UUID, *which: ColumnElement[bool]) -> int:
    theirs = delete(Passkey).where(Passkey.user_id == user_id, *which)
    if removed := db.session.scalars(theirs.returning(Passkey.id)).all():
        record_person_change(PersonChange.PASSKEYS_REMOVED, user_id, removed)
    return len(removed)


def take_the_offer(user_id: UUID) -> bool:
    """Whether to offer a passkey now: once for an account, and only if it has none."""
    user = lock_user(user_id)
    is_due = relying_party() and not (user.was_offered_a_passkey or passkeys_of(user_id))
    user.was_offered_a_passkey |= bool(is_due)
    return bool(is_due)
