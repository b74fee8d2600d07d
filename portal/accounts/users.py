"""An account: one proven phone and a name."""

import enum
from collections.abc import Collection
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import Index, String, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.database import Model, db, is_one_of
from portal.core.documents import Name, OptionalName, Phone, Request
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.core.text import search_key


class UserNotFound(Refusal):
    code = "IDENTITY_USER_NOT_FOUND"
    status = 404
    message = N_("User not found")


class PhoneTaken(Refusal):
    code = "IDENTITY_PHONE_TAKEN"
    status = 409
    message = N_("Another account already has this number")


class UserType(enum.StrEnum):
    INVESTOR = "Investor"
    AGENT = "Agent"


class User(Model):
    __tablename__ = "users"
    __table_args__ = (Index("ix_users_operators", "created_at", postgresql_where="is_operator"),)

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    phone_number: Mapped[str] = mapped_column(String(32), unique=True)
    name: Mapped[str | None]
    search_key: Mapped[str] = mapped_column(default="")
    type: Mapped[UserType] = mapped_column(default=UserType.INVESTOR)
    is_operator: Mapped[bool] = mapped_column(server_default="false")  # `platform.operate`
    language: Mapped[str | None]
    was_offered_a_passkey: Mapped[bool] = mapped_column(server_default="false")
    token_epoch: Mapped[int] = mapped_column(default=0)  # raising it ends every issued JWT
    access_version: Mapped[int] = mapped_column(default=0)  # of the latest access event
    created_at: Mapped[datetime]

    def rename(self, name: str) -> None:
        self.name = name
        self.search_key = search_key(name)

    def become_agent(self) -> None:
        self.type = UserType.AGENT

    def next_access_version(self) -> int:
        self.access_version += 1
        return self.access_version


class PhoneRequest(Request):
    phone_number: Phone


class NameRequest(Request):
    name: Name


class UserRequest(PhoneRequest):
    name: OptionalName = None


def get_user(user_id: UUID) -> User:
    if user := db.session.get(User, user_id):
        return user
    raise UserNotFound


def lock_user(user_id: UUID) -> User:
    """Holds the phone, the type and the access version still until commit."""
    user = db.session.get(
        User, user_id, with_for_update={"key_share": True}, populate_existing=True
    )
    if user is None:
        raise UserNotFound
    return user


def lock_phones_of(user_ids: Collection[UUID]) -> dict[UUID, str]:
    """`lock_user` for many, in id order."""
    query = select(User.id, User.phone_number).where(is_one_of(User.id, user_ids))
    return dict(db.session.execute(query.order_by(User.id).with_for_update(key_share=True)).all())


def next_access_versions(user_ids: Collection[UUID]) -> dict[UUID, int]:
    raised = update(User).values(access_version=User.access_version + 1)
    each = raised.where(is_one_of(User.id, user_ids)).returning(User.id, User.access_version)
    return dict(db.session.execute(each, execution_options={"synchronize_session": "fetch"}).all())


def find_user(phone: str) -> User | None:
    return db.session.scalar(select(User).where(User.phone_number == phone))


def find_or_create_user(phone: str, name: str | None = None) -> User:
    """An existing account keeps its name."""
    _insert_user(phone, name)
    return db.session.scalars(select(User).where(User.phone_number == phone)).one()


def create_user(request: UserRequest) -> User:
    if user := _insert_user(request.phone_number, request.name):
        return user
    raise PhoneTaken


def set_language(user_id: UUID, language: str) -> None:
    lock_user(user_id).language = language


def move_to_phone(user: User, phone: str) -> None:
    user.phone_number = phone
    try:
        db.session.flush()
    except IntegrityError:
        raise PhoneTaken from None


def _insert_user(phone: str, name: str | None) -> User | None:
    return db.session.scalar(
        insert(User)
        .values(
            phone_number=phone, name=name, search_key=search_key(name or ""), created_at=clock.now()
        )
        .on_conflict_do_nothing()
        .returning(User)
    )
