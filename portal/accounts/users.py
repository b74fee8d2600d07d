"""An account: one proven phone and a name."""

import enum
from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from pydantic import Field
from sqlalchemy import Index, String, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.events import NO_COMPANY
from portal.core import clock
from portal.core.db.session import Model, db, is_one_of, references, update_loaded
from portal.core.documents import Name, OptionalName, Phone, Request
from portal.core.errors import InvalidInput, Refusal
from portal.core.events.log import Change, Payload, record
from portal.core.i18n import N_, gettext
from portal.core.phones import ERASED_PREFIX, is_a_number, is_erased
from portal.core.text import search_key
from portal.settings import current_settings

USE_PRECISION = timedelta(days=1)


class UserNotFound(Refusal):
    code = "IDENTITY_USER_NOT_FOUND"
    status = 404
    message = N_("User not found")


class PhoneTaken(Refusal):
    code = "IDENTITY_PHONE_TAKEN"
    status = 409
    message = N_("Another account already has this number")

    def __init__(self, holder_id: UUID | None = None) -> None:
        self.holder_id = holder_id  # only for the platform, whose accounts they all are

    def extras(self) -> dict[str, object]:
        return {"userId": self.holder_id} if self.holder_id else {}


class AccountMismatch(Refusal):
    """The phone is proven, but the account that has it may be an earlier holder's."""

    code = "IDENTITY_ACCOUNT_MISMATCH"
    status = 409
    message = N_("This account belongs to the number's earlier holder")


class UserType(enum.StrEnum):
    INVESTOR = "Investor"
    AGENT = "Agent"


class User(Model):
    __tablename__ = "users"
    __table_args__ = (
        Index("ix_users_operators", "created_at", postgresql_where="is_operator"),
        Index(None, "created_at", "id"),
        Index(None, "merged_into_user_id", postgresql_where="merged_into_user_id IS NOT NULL"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    phone_number: Mapped[str] = mapped_column(String(32), unique=True)
    name: Mapped[str | None]
    search_key: Mapped[str] = mapped_column(default="")
    type: Mapped[UserType] = mapped_column(default=UserType.INVESTOR)
    is_operator: Mapped[bool] = mapped_column(server_default="false")  # `platform.operate`
    language: Mapped[str | None]
    was_offered_a_passkey: Mapped[bool] = mapped_column(server_default="false")
    token_epoch: Mapped[int] = mapped_column(default=0)  # raising it ends every issued JWT
    signed_out_at: Mapped[datetime | None]  # everywhere; earlier outside tokens are ended
    access_version: Mapped[int] = mapped_column(default=0)  # of the latest access event
    version: Mapped[int] = mapped_column(server_default="1")  # of its phone, name and type
    created_at: Mapped[datetime]
    last_used_at: Mapped[datetime | None]  # to within a day
    merged_into_user_id: Mapped[UUID | None] = mapped_column(references("users"))

    @property
    def is_gone(self) -> bool:
        """Whether it was erased or merged. Its row stays, because history points to it."""
        return is_erased(self.phone_number) or self.merged_into_user_id is not None

    @property
    def live_epoch(self) -> int | None:
        """The epoch that its tokens must have. A gone account has none."""
        return None if self.is_gone else self.token_epoch

    def rename(self, name: str | None) -> None:
        self.name = name
        self.search_key = search_key(name or "")


IS_IN_USE = ~User.phone_number.startswith(ERASED_PREFIX) & User.merged_into_user_id.is_(None)


class UserChanged(Payload):
    """An account was made, merged or erased, or its phone, name or type changed."""

    event_type = "pin.identity.user-changed.v1"

    company_id: UUID = Field(NO_COMPANY, exclude=True)
    id: UUID
    phone_number: str | None
    name: str | None
    type: UserType
    merged_into_user_id: UUID | None
    version: int


def user_change(user: User) -> Change:
    phone = user.phone_number if is_a_number(user.phone_number) else None
    return Change(
        user.id,
        UserChanged.taken_from(user, company_id=NO_COMPANY, phone_number=phone),
        None,
    )


def record_user(user: User) -> None:
    """Publishes the account after a change to it. It is locked."""
    record(_next_version(user))


def set_type(user: User, type_: UserType) -> list[Change]:
    """Sets the locked account's type. The caller records the change, if there is one."""
    if user.type is type_:
        return []
    user.type = type_
    return [_next_version(user)]


def _next_version(user: User) -> Change:
    user.version += 1
    return user_change(user)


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


def get_live_user(user_id: UUID) -> User:
    """Refuses an erased or merged account too."""
    if (user := get_user(user_id)).is_gone:
        raise UserNotFound
    return user


def lock_user(user_id: UUID) -> User:
    """Locks the account, so that its phone, type and access version hold until commit."""
    user = db.session.get(
        User, user_id, with_for_update={"key_share": True}, populate_existing=True
    )
    if user is None:
        raise UserNotFound
    return user


def lock_phones_of(user_ids: Collection[UUID]) -> dict[UUID, str]:
    """Locks the accounts in id order, and returns their phones."""
    query = select(User.id, User.phone_number).where(is_one_of(User.id, user_ids))
    return dict(db.session.execute(query.order_by(User.id).with_for_update(key_share=True)).all())


def next_access_versions(user_ids: Collection[UUID]) -> dict[UUID, int]:
    raised = update(User).values(access_version=User.access_version + 1)
    each = raised.where(is_one_of(User.id, user_ids)).returning(User.id, User.access_version)
    rows = db.session.execute(each, execution_options={"synchronize_session": False}).all()
    update_loaded(User, "access_version", rows)
    return dict(rows)


def find_user(phone: str) -> User | None:
    return db.session.scalar(select(User).where(User.phone_number == phone))


def find_or_create_user(phone: str, name: str | None = None, *, field: str = "phoneNumber") -> User:
    """The account with this phone, made if there is none. An existing one keeps its name."""
    _insert_own_user(phone, name, field)
    return db.session.scalars(select(User).where(User.phone_number == phone)).one()


def create_user(request: UserRequest) -> User:
    if user := _insert_own_user(request.phone_number, request.name, "phoneNumber"):
        return user
    raise PhoneTaken


def set_language(user_id: UUID, language: str) -> None:
    lock_user(user_id).language = language


def note_use(user_id: UUID) -> None:
    """Notes that the person is about, at most once a day."""
    is_due = func.coalesce(User.last_used_at < clock.now() - USE_PRECISION, True)
    noted = update(User).where(User.id == user_id, is_due).values(last_used_at=clock.now())
    db.session.execute(noted, execution_options={"synchronize_session": False})


def accounts_merged_into(user_id: UUID) -> list[User]:
    return list(db.session.scalars(select(User).where(User.merged_into_user_id == user_id)))


def move_to_phone(user: User, phone: str) -> None:
    user.phone_number = phone
    try:
        db.session.flush()
    except IntegrityError:
        raise PhoneTaken from None
    record_user(user)


def _insert_own_user(phone: str, name: str | None, field: str) -> User | None:
    """Refuses while the platform is the only way in: nobody could sign in to an id of ours."""
    if current_settings().oidc_only and not find_user(phone):
        unknown = N_("No account has this number. The person must first sign in with %(platform)s")
        raise InvalidInput.at(field, gettext(unknown, platform=current_settings().platform_name))
    return insert_user(uuid4(), phone, name)


def insert_user(user_id: UUID, phone: str, name: str | None) -> User | None:
    """Makes and publishes an account. None if the id or the phone is taken."""
    user = db.session.scalar(
        insert(User)
        .values(
            id=user_id,
            phone_number=phone,
            name=name,
            search_key=search_key(name or ""),
            created_at=clock.now(),
        )
        .on_conflict_do_nothing()
        .returning(User)
    )
    if user:
        record(user_change(user))
    return user
