"""The invitation and its transitions."""

import enum
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import (
    CheckConstraint,
    ColumnElement,
    Index,
    Select,
    String,
    Uuid,
    case,
    func,
    literal_column,
    select,
    text,
    type_coerce,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.users import User
from portal.companies.access import Actor
from portal.companies.members.history import Source
from portal.core import clock
from portal.core.db.session import NOW, Model, db, is_one_of, references
from portal.core.phones import is_erased
from portal.core.text import search_key
from portal.invitations.errors import (
    InvitationExpired,
    InvitationNotFound,
    NotPending,
    PhoneMismatch,
)
from portal.settings import DEFAULT_AGENT_ROLE_ID

PENDING_ROWS = "status = 'Pending'"
_ANSWERED_ROWS = "status IN ('Accepted', 'Declined')"
_ANSWERED_AT = "coalesce(accepted_at, declined_at)"
_UNINDEXED_ROWS = "status <> 'Pending' AND NOT is_indexed"
FRAGMENTS = "identity.fragments(company_id, phone_number, search_key, account_search_key)"


class Status(enum.StrEnum):
    PENDING = "Pending"
    ACCEPTED = "Accepted"
    DECLINED = "Declined"
    EXPIRED = "Expired"
    REVOKED = "Revoked"


@dataclass(frozen=True)
class InvitationCreated:
    id: UUID
    company_id: UUID
    phone_number: str
    target_role_id: UUID


@dataclass(frozen=True)
class InvitationResolved:
    id: UUID
    status: Status
    accepted_by_user_id: UUID | None


class InvitationState:
    """The part of an invitation that revoking, expiry and their event need.

    Work in bulk loads only this, into plain objects. `Invitation` is the whole stored row.
    """

    id: Mapped[UUID] = mapped_column(primary_key=True)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    phone_number: Mapped[str] = mapped_column(String(32))
    target_role_id: Mapped[UUID] = mapped_column(
        references("role_definitions", name="fk_company_invitations_role")
    )
    status: Mapped[Status]  # as stored; `current_status` is what people are told
    expires_at: Mapped[datetime]
    invited_by_user_id: Mapped[UUID] = mapped_column(references("users"))
    accepted_by_user_id: Mapped[UUID | None] = mapped_column(references("users"))
    revoked_at: Mapped[datetime | None]
    updated_at: Mapped[datetime]
    updated_by_user_id: Mapped[UUID | None] = mapped_column(references("users"))
    version: Mapped[int] = mapped_column()

    __mapper_args__ = {"version_id_col": version, "version_id_generator": False}  # noqa: RUF012

    def revoke(self, actor_id: UUID | None) -> InvitationResolved:
        if not self.is_live:
            raise NotPending
        self.revoked_at = clock.now()
        return self._resolve(Status.REVOKED, actor_id)

    def expire(self) -> InvitationResolved:
        if self.is_live:
            raise NotPending
        return self._resolve(Status.EXPIRED, None)

    @property
    def current_status(self) -> Status:
        """The status to show: overdue is Expired, whether or not the job has reached it."""
        overdue = self.status is Status.PENDING and clock.now() >= self.expires_at
        return Status.EXPIRED if overdue else self.status

    @property
    def is_live(self) -> bool:
        return self.current_status is Status.PENDING

    def _require_pending(self) -> None:
        if self.status is not Status.PENDING:  # INV-CI1
            raise NotPending

    def _resolve(self, status: Status, actor_id: UUID | None) -> InvitationResolved:
        self._require_pending()
        self.status = status
        self.updated_at, self.updated_by_user_id = clock.now(), actor_id
        self.version += 1
        return InvitationResolved(self.id, status, self.accepted_by_user_id)


class Invitation(InvitationState, Model):
    __tablename__ = "company_invitations"
    __table_args__ = (
        Index(  # INV-CI3
            "ux_company_invitations_active",
            "company_id",
            "phone_number",
            "target_role_id",
            unique=True,
            postgresql_where=PENDING_ROWS,
        ),
        Index(  # holds all that search, counts and charts read, so that they never visit the table
            "ix_company_invitations_company_id",
            "company_id",
            "created_at",
            "id",
            postgresql_include=[
                "expires_at",
                "accepted_at",
                "declined_at",
                "status",
                "phone_number",
                "search_key",
                "account_search_key",
            ],
        ),
        Index(
            "ix_company_invitations_external_id",
            "company_id",
            "external_id",
            postgresql_where="external_id IS NOT NULL",
        ),
        Index(
            "ix_company_invitations_answerer", "updated_by_user_id", postgresql_where=_ANSWERED_ROWS
        ),
        Index(  # with all that the overview reads
            "ix_company_invitations_answers",
            *("company_id", text(_ANSWERED_AT)),
            postgresql_include=["id", "office_id", "created_at", "accepted_at", "declined_at"],
            postgresql_where=f"{_ANSWERED_AT} IS NOT NULL",
        ),
        Index("ix_company_invitations_unindexed", "company_id", postgresql_where=_UNINDEXED_ROWS),
        Index(
            "ix_company_invitations_search",
            text(FRAGMENTS),
            postgresql_using="gin",
            postgresql_where="is_indexed",
        ),
        Index(
            "ix_company_invitations_office",
            *("company_id", "office_id", "created_at", "id"),
            postgresql_include=["status", "expires_at", "accepted_at", "declined_at"],
            postgresql_where="office_id IS NOT NULL",
        ),
        Index(  # with all that the report reads
            "ix_company_invitations_sender",
            *("company_id", "invited_by_user_id", "created_at", "id"),
            postgresql_include=["status", "accepted_at", "office_id", "company_key_id", "source"],
        ),
        Index(  # most are to an agent's role, and are found as quickly without it
            "ix_company_invitations_role",
            *("company_id", "target_role_id", "created_at", "id"),
            postgresql_where=f"target_role_id <> '{DEFAULT_AGENT_ROLE_ID}'",
        ),
        Index("ix_company_invitations_counts", "company_id", "status"),
        Index("ix_company_invitations_phone", "phone_number"),
        Index("ix_company_invitations_status", "status", "expires_at"),
        Index("ix_company_invitations_created_at", "created_at"),
        CheckConstraint("expires_at > created_at", name="lifetime"),
        CheckConstraint("version >= 1", name="version"),
        CheckConstraint(f"status IN {tuple(status.value for status in Status)}", name="status"),
    )

    invitee_name: Mapped[str | None]
    search_key: Mapped[str] = mapped_column(server_default="")
    account_search_key: Mapped[str | None]  # of the name that the company sees after an accept
    is_indexed: Mapped[bool] = mapped_column(server_default="false")  # see `reading.counts`
    external_id: Mapped[str | None]
    # The API's `metadata`, a name that SQLAlchemy keeps for itself.
    custom_data: Mapped[dict[str, str] | None] = mapped_column(JSONB(none_as_null=True))
    message: Mapped[str | None]
    locale: Mapped[str | None]
    redirect_url: Mapped[str | None]
    send_sms: Mapped[bool] = mapped_column(server_default="true")
    # The number has changed hands, so no account that the company has known may accept.
    new_person: Mapped[bool] = mapped_column(server_default="false")
    company_key_id: Mapped[UUID | None]  # if a company's key sent it; the inviter is its maker
    office_id: Mapped[UUID | None] = mapped_column(references("offices"))
    manages_office_ids: Mapped[list[UUID] | None] = mapped_column(ARRAY(Uuid))
    source: Mapped[Source] = mapped_column(server_default=Source.UNKNOWN.value)
    # What has happened on its own page. Nothing that the account did elsewhere counts (rule 7).
    code_asked_at: Mapped[datetime | None]
    signed_in_at: Mapped[datetime | None]
    accepted_at: Mapped[datetime | None]
    declined_at: Mapped[datetime | None]
    created_at: Mapped[datetime]
    created_by_user_id: Mapped[UUID | None] = mapped_column(references("users"))

    def issue(
        self,
        inviter: Actor,
        phone_number: str,
        target_role_id: UUID,
        lifetime: timedelta,
        invitee_name: str | None = None,
        external_id: str | None = None,
        *,
        metadata: dict[str, str] | None = None,
        message: str | None = None,
        locale: str | None = None,
        redirect_url: str | None = None,
        send_sms: bool = True,
        new_person: bool = False,
        office_id: UUID | None = None,
        manages_office_ids: list[UUID] | None = None,
        source: Source = Source.API,
    ) -> InvitationCreated:
        now = clock.now()
        self.id = uuid4()
        self.company_id = inviter.company_id
        self.phone_number = phone_number
        self.target_role_id = target_role_id
        self.status = Status.PENDING
        self.expires_at = now + lifetime
        self.name_invitee(invitee_name)
        self.external_id, self.custom_data = external_id, metadata
        self.message, self.locale = message, locale
        self.redirect_url, self.send_sms, self.new_person = redirect_url, send_sms, new_person
        self.office_id, self.manages_office_ids = office_id, manages_office_ids
        self.company_key_id, self.source = inviter.key_id, source
        self.invited_by_user_id = self.created_by_user_id = inviter.user_id
        self.created_at = self.updated_at = now
        self.version, self.is_indexed = 1, False
        return InvitationCreated(self.id, self.company_id, phone_number, target_role_id)

    def name_invitee(self, name: str | None) -> None:
        self.invitee_name, self.search_key = name, search_key(name or "")

    def accept(self, user: User) -> InvitationResolved:
        self._require_answerable_by(user)
        self.accepted_by_user_id = user.id
        self.accepted_at = clock.now()
        return self._resolve(Status.ACCEPTED, user.id)

    def decline(self, user: User) -> InvitationResolved:
        self._require_answerable_by(user)
        self.declined_at = clock.now()
        return self._resolve(Status.DECLINED, user.id)

    @property
    def can_be_disowned(self) -> bool:
        """Whether "not my number" may be said: until an answer proves the phone, even if ended."""
        return not (self.accepted_at or self.declined_at or is_erased(self.phone_number))

    @property
    def new_person_since(self) -> datetime | None:
        return self.created_at if self.new_person else None

    @property
    def recruiter_id(self) -> UUID:
        return self.company_key_id or self.invited_by_user_id

    @property
    def lifetime(self) -> timedelta:
        return self.expires_at - self.created_at

    @property
    def days(self) -> int:
        """The days to answer in, as the manager gave them."""
        return self.lifetime // timedelta(days=1) or 1

    @property
    def ended_at(self) -> datetime:
        """When it ended or, while it is live, when it will end unanswered."""
        return self.accepted_at or self.declined_at or self.revoked_at or self.expires_at

    def fields(self, allowed: Iterable[str], **given: object) -> dict[str, Any]:
        """The values that a view names, so that a new column reaches nobody by itself."""
        return {name: given[name] if name in given else getattr(self, name) for name in allowed}

    def require_addressed_to(self, user: User) -> None:
        if user.phone_number != self.phone_number:  # INV-CI2
            raise PhoneMismatch

    def _require_answerable_by(self, user: User) -> None:
        self.require_addressed_to(user)
        if self.current_status is Status.EXPIRED:  # INV-CI4
            raise InvitationExpired
        self._require_pending()


# A literal, so that prepared statements can still use the partial index.
IS_PENDING = Invitation.status == literal_column("'Pending'")
AWAITS_INDEX = ~IS_PENDING & ~Invitation.is_indexed
IS_NOT_ERASED = Invitation.phone_number.startswith("+")
IS_ANSWERED = Invitation.status.in_([Status.ACCEPTED, Status.DECLINED])
ANSWERED_AT = func.coalesce(Invitation.accepted_at, Invitation.declined_at)

_IS_OVERDUE = IS_PENDING & (Invitation.expires_at <= NOW)
# Given the bare column, the planner would take expiry's index, which holds what waits in every
# company, and would expect as few to be live among those that wait as among all.
_IS_LIVE = IS_PENDING & (Invitation.expires_at - NOW > timedelta())
CURRENT_STATUS = type_coerce(
    case((_IS_OVERDUE, literal_column("'Expired'")), else_=Invitation.status),
    Invitation.status.type,
)


def answered_by(user_id: UUID) -> ColumnElement[bool]:
    return IS_ANSWERED & (Invitation.updated_by_user_id == user_id)


def sent_by(user_ids: Collection[UUID]) -> ColumnElement[bool]:
    """Matches what they sent in person, also from accounts since merged into theirs.

    A company's key does not depend on its maker.
    """
    sender = Invitation.invited_by_user_id
    merged = select(User.id).where(is_one_of(User.merged_into_user_id, user_ids)).correlate(None)
    return (is_one_of(sender, user_ids) | sender.in_(merged)) & Invitation.company_key_id.is_(None)


def is_overdue() -> ColumnElement[bool]:
    return _IS_OVERDUE


def has_status(status: Status) -> ColumnElement[bool]:
    """`current_status`, in SQL."""
    if status is Status.PENDING:
        return _IS_LIVE
    if status is Status.EXPIRED:
        return (Invitation.status == status) | is_overdue()
    return Invitation.status == status


def locked(*conditions: ColumnElement[bool], skip_locked: bool = False) -> Select[Invitation]:
    return (
        select(Invitation)
        .where(*conditions)
        .with_for_update(key_share=True, skip_locked=skip_locked)
        .execution_options(populate_existing=True)
    )


def lock_invitation(invitation_id: UUID) -> Invitation:
    if invitation := db.session.scalar(locked(Invitation.id == invitation_id)):
        return invitation
    raise InvitationNotFound
