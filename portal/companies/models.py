"""Companies, roles, and the two rows that tie a person to them."""

import enum
from collections.abc import Collection
from datetime import datetime
from typing import Annotated
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

from pydantic import Field
from sqlalchemy import CheckConstraint, Index, String, Text, UniqueConstraint, Uuid, text
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.errors import CompanyClosed, CompanySuspended, CompanyTakesNoAgents
from portal.core import clock
from portal.core.db.session import Model, references
from portal.core.i18n import N_, gettext
from portal.core.text import search_key
from portal.core.urls import origin_of
from portal.settings import DEFAULT_AGENT_ROLE_ID, current_settings

AGENT_CODE, OWNER_CODE = "agent", "agency-owner"
_SYSTEM_ROLE_NAMES = {AGENT_CODE: N_("Agent"), OWNER_CODE: N_("Owner")}
MANAGER_ROLE_NAME = "Менеджер"  # every company starts with this role
DEFAULT_TIME_ZONE = "Europe/Moscow"


def agent_role_id() -> UUID:
    return current_settings().agent_role_id


def owner_role_id() -> UUID:
    return current_settings().owner_role_id


# For a request's field. The API's description shows the id that most installations have.
RoleOrAgent = Annotated[
    UUID,
    Field(default_factory=agent_role_id, json_schema_extra={"default": str(DEFAULT_AGENT_ROLE_ID)}),
]


class Permission(enum.StrEnum):
    MANAGE_USERS = "identity.users.manage"
    READ_USERS = "identity.users.read"
    MANAGE_ROLES = "identity.roles.manage"
    MANAGE_INTEGRATIONS = "identity.integrations.manage"


# A right and no permission, so it is never published: the part of managing people that a role
# which only hires lacks.
CHANGE_MEMBERS = "identity.users.change"
_OF_PEOPLE = {Permission.MANAGE_USERS, Permission.READ_USERS}
_OF_AN_OWNER = [each.value for each in Permission if each is not Permission.READ_USERS]


def rights_in(permissions: Collection[str], *, hiring_only: bool) -> frozenset[str]:
    """The permissions, with what managing people implies. Every check compares these."""
    if Permission.MANAGE_USERS not in permissions:
        return frozenset(permissions)
    implied = [Permission.READ_USERS] if hiring_only else [Permission.READ_USERS, CHANGE_MEMBERS]
    return frozenset([*permissions, *implied])


def is_own_permission(permission: str) -> bool:
    """A company's own, which the portal carries and gives no meaning."""
    return not permission.startswith(("identity.", "platform."))


class CompanyType(enum.StrEnum):
    AGENCY = "Agency"
    BROKER = "Broker"
    PARTNER = "Partner"
    DEVELOPER = "Developer"
    PIN = "Pin"


class CompanyStatus(enum.StrEnum):
    ACTIVE = "Active"
    SUSPENDED = "Suspended"
    CLOSED = "Closed"  # for good


class CompanyInfo:
    """A company to read. It may be a copy that refuses any change: `Company` is the stored row."""

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    name: Mapped[str]
    type: Mapped[CompanyType]
    status: Mapped[CompanyStatus] = mapped_column(default=CompanyStatus.ACTIVE)
    time_zone: Mapped[str] = mapped_column(default=DEFAULT_TIME_ZONE)
    reminds: Mapped[bool] = mapped_column(server_default="true")  # by SMS, before expiry
    candidate_retention_days: Mapped[int | None]  # none keeps them for good
    access_version: Mapped[int] = mapped_column(server_default="0")
    founder_id: Mapped[UUID | None] = mapped_column(references("users"), index=True)
    created_at: Mapped[datetime]
    version: Mapped[int] = mapped_column(server_default="1")

    # How far the operator trusts it.
    status_reason: Mapped[str | None]
    is_verified: Mapped[bool] = mapped_column(server_default="true")
    verification_asked_at: Mapped[datetime | None]  # while the request waits
    why_not_verified: Mapped[str | None]
    pending_name: Mapped[str | None]
    own_invites_per_day: Mapped[int | None]
    sms_are_paused: Mapped[bool] = mapped_column(server_default="false")

    # Its profile.
    city: Mapped[str | None]
    website: Mapped[str | None]
    tax_number: Mapped[str | None]
    contact_name: Mapped[str | None]
    contact_phone: Mapped[str | None]
    welcome_text: Mapped[str | None]
    next_url: Mapped[str | None]
    logo_key: Mapped[str | None]  # of the image, so that its address can be cached for good

    # Copies, so that the one read of the caller has all that an invite needs.
    own_permissions: Mapped[list[str]] = mapped_column(ARRAY(Text), server_default="{}")
    app_origins: Mapped[list[str]] = mapped_column(ARRAY(Text), server_default="{}")
    office_ids: Mapped[list[UUID]] = mapped_column(ARRAY(Uuid), server_default="{}")  # not archived
    has_staff_records: Mapped[bool] = mapped_column(server_default="false")  # or ever had
    has_paperwork: Mapped[bool] = mapped_column(server_default="false")  # or ever had

    @property
    def all_permissions(self) -> list[str]:
        return sorted([*_OF_AN_OWNER, *(self.own_permissions or ())])

    def permissions_of(self, role: "RoleInfo") -> list[str]:
        return self.all_permissions if role.code == OWNER_CODE else role.permissions

    def may_lead_to(self, address: str) -> bool:
        """Continue leads only where an owner has said that the company's tools are."""
        origin = origin_of(address)
        return origin in self.app_origins or origin == (self.next_url and origin_of(self.next_url))

    @property
    def invites_per_day(self) -> int:
        if self.own_invites_per_day is not None:
            return self.own_invites_per_day
        settings = current_settings()
        return settings.invites_per_day if self.is_verified else settings.unverified_invites_per_day

    @property
    def name_in_sms(self) -> str:
        """Until it is verified, an SMS carries no text that it chose."""
        return self.name if self.is_verified else ""

    @property
    def is_closed(self) -> bool:
        return self.status is CompanyStatus.CLOSED

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def is_active(self) -> bool:
        return self.status is CompanyStatus.ACTIVE

    def require_open_to_agents(self) -> None:
        """INV-CI6."""
        if not self.is_active:
            raise CompanyClosed if self.is_closed else CompanySuspended
        if self.type not in {CompanyType.AGENCY, CompanyType.BROKER, CompanyType.PARTNER}:
            raise CompanyTakesNoAgents


class Company(CompanyInfo, Model):
    __tablename__ = "companies"
    __table_args__ = (Index(None, "created_at", "id"),)


class RoleKind(enum.StrEnum):
    SYSTEM = "System"
    INTERNAL = "Internal"
    PLATFORM = "Platform"


class RoleStatus(enum.StrEnum):
    ACTIVE = "Active"
    ARCHIVED = "Archived"


class RoleInfo:
    """A role to read, as `CompanyInfo` is a company. `Role` is the stored row."""

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    kind: Mapped[RoleKind]
    company_id: Mapped[UUID | None] = mapped_column(references("companies"), index=True)
    status: Mapped[RoleStatus] = mapped_column(default=RoleStatus.ACTIVE)
    permissions: Mapped[list[str]] = mapped_column(ARRAY(Text))
    hiring_only: Mapped[bool] = mapped_column(default=False, server_default="false")
    twin_number: Mapped[int | None]  # 2, 3 and so on, where an earlier role has the same name
    created_at: Mapped[datetime]

    @property
    def local_name(self) -> str:
        """In the reader's language, if the portal gave it. A company's own words stay its own."""
        if self.kind is RoleKind.SYSTEM:
            return gettext(_SYSTEM_ROLE_NAMES[self.code])
        return gettext("Manager") if self.name == MANAGER_ROLE_NAME else self.name

    @property
    def rights(self) -> frozenset[str]:
        return rights_in(self.permissions, hiring_only=self.hiring_only)

    @property
    def manages_anything(self) -> bool:
        return not all(map(is_own_permission, self.permissions))

    @property
    def can_be_limited(self) -> bool:
        """Whether it can be limited to some offices: it manages or reads people, and no more."""
        return self.manages_anything and {*self.permissions} & {*Permission} <= _OF_PEOPLE

    def limit_in(self, office_id: UUID | None) -> list[UUID] | None:
        """What a holder who is put in this office manages, unless someone chooses otherwise."""
        return [office_id] if office_id and self.can_be_limited else None

    @property
    def title(self) -> str:
        """What pages call it."""
        return f"{self.local_name} ({self.twin_number})" if self.twin_number else self.local_name


class Role(RoleInfo, Model):
    __tablename__ = "role_definitions"
    __table_args__ = (
        CheckConstraint("(kind = 'Internal') = (company_id IS NOT NULL)", name="company"),
    )


class RoleAssignment(Model):
    __tablename__ = "role_assignments"
    __table_args__ = (
        Index(
            "ux_role_assignments_active",
            "company_id",
            "user_id",
            "role_id",
            unique=True,
            postgresql_where="ended_at IS NULL",
        ),
        Index(None, "company_id", "id"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    user_id: Mapped[UUID] = mapped_column(references("users"), index=True)
    role_id: Mapped[UUID] = mapped_column(references("role_definitions"))
    created_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]


class Office(Model):
    __tablename__ = "offices"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"), index=True)
    name: Mapped[str]
    created_at: Mapped[datetime]
    archived_at: Mapped[datetime | None]


class MembershipStatus(enum.StrEnum):
    ACTIVE = "Active"
    ENDED = "Ended"


class PausedFor(enum.StrEnum):
    """Why a member has no access. The last two end when the account gets a new phone."""

    A_MANAGERS_WORD = "ByHand"
    LOST_PHONE = "LostPhone"
    RELEASED_PHONE = "ReleasedPhone"


MEMBER_FRAGMENTS = "identity.fragments(company_id, known_phone, name_keys, '')"


class Membership(Model):
    __tablename__ = "agent_memberships"
    __table_args__ = (
        UniqueConstraint("user_id", "company_id"),
        Index(None, "company_id", "joined_at", "id"),
        Index(
            "ix_agent_memberships_external_id",
            "company_id",
            "external_id",
            postgresql_where="external_id IS NOT NULL",
        ),
        Index(
            "ix_agent_memberships_office",
            *("company_id", "office_id", "joined_at", "id"),
            postgresql_where="office_id IS NOT NULL",
        ),
        Index(
            "ix_agent_memberships_email",
            "company_id",
            "email",
            postgresql_where="email IS NOT NULL",
        ),
        Index("ix_agent_memberships_clashes", "company_id", postgresql_where="clashes IS NOT NULL"),
        Index("ix_agent_memberships_counts", "company_id", "status"),
        Index(
            "ix_agent_memberships_search",
            text(MEMBER_FRAGMENTS),
            postgresql_using="gin",
        ),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    user_id: Mapped[UUID] = mapped_column(references("users"))
    status: Mapped[MembershipStatus]
    # The invitation that last opened it, and the name that the company gave the person there.
    invitation_id: Mapped[UUID | None] = mapped_column(references("company_invitations"))
    invited_as: Mapped[str | None]
    invited_as_key: Mapped[str | None]
    joined_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]
    version: Mapped[int]  # of its opening and ending
    member_version: Mapped[int] = mapped_column(server_default="0")  # of all that the API shows
    external_id: Mapped[str | None]
    email: Mapped[str | None]
    approved_email: Mapped[str | None]  # the last one that an owner wrote or approved
    # Of those two, by name: a value that was meant for them while another member had it.
    clashes: Mapped[dict[str, str] | None] = mapped_column(JSONB(none_as_null=True))
    # The API's `metadata`, a name that SQLAlchemy keeps for itself.
    custom_data: Mapped[dict[str, str] | None] = mapped_column(JSONB(none_as_null=True))
    answers: Mapped[dict[str, str] | None] = mapped_column(JSONB(none_as_null=True))  # by key
    office_id: Mapped[UUID | None] = mapped_column(references("offices"))
    # It gives no permission: it limits the one to manage people, should a role give that.
    manages_office_ids: Mapped[list[UUID] | None] = mapped_column(ARRAY(Uuid))
    display_name: Mapped[str | None]  # the company's own spelling
    paused_at: Mapped[datetime | None]
    paused_for: Mapped[PausedFor | None]
    pause_reason: Mapped[str | None]
    end_cause: Mapped[str | None]
    end_reason: Mapped[str | None]  # in the words of whoever removed them
    # What the company knew on the last day. It does not learn of later changes to the account.
    last_phone: Mapped[str | None] = mapped_column(String(32))
    last_name: Mapped[str | None]
    last_search_key: Mapped[str | None]
    # What search reads. Triggers copy them from the columns above and from the account.
    known_phone: Mapped[str] = mapped_column(server_default="", deferred=True)
    name_keys: Mapped[str] = mapped_column(server_default="", deferred=True)

    @property
    def trusted_email(self) -> str | None:
        """Their e-mail, if an owner stands behind it. Anyone can type someone else's."""
        return self.email if self.email == self.approved_email else None

    def set_pause(self, paused_for: PausedFor | None, reason: str | None = None) -> None:
        self.paused_at = (self.paused_at or clock.now()) if paused_for else None
        self.paused_for, self.pause_reason = paused_for, reason

    def set_names(self, *, invited_as: str | None, display_name: str | None) -> None:
        """The company's own two, which share a search key."""
        self.invited_as, self.display_name = invited_as, display_name
        self.invited_as_key = search_key(f"{invited_as or ''} {display_name or ''}") or None
