"""Companies, roles, and the two rows that tie a person to them."""

import enum
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import CheckConstraint, Index, String, Text, UniqueConstraint
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.errors import CompanySuspended, CompanyTakesNoAgents
from portal.core.database import Model, references
from portal.core.i18n import N_, gettext

# The system roles have the same ids in every installation.
AGENT_ROLE_ID = UUID("a9e47000-0000-4000-8000-000000000001")
OWNER_ROLE_ID = UUID("a9e47000-0000-4000-8000-000000000002")
_SYSTEM_ROLE_NAMES = {AGENT_ROLE_ID: N_("Agent"), OWNER_ROLE_ID: N_("Owner")}


class Permission(enum.StrEnum):
    MANAGE_USERS = "identity.users.manage"
    MANAGE_ROLES = "identity.roles.manage"
    MANAGE_INTEGRATIONS = "identity.integrations.manage"


class CompanyType(enum.StrEnum):
    AGENCY = "Agency"
    BROKER = "Broker"
    PARTNER = "Partner"
    DEVELOPER = "Developer"
    PIN = "Pin"


class CompanyStatus(enum.StrEnum):
    ACTIVE = "Active"
    SUSPENDED = "Suspended"


class Company(Model):
    __tablename__ = "companies"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    name: Mapped[str]
    type: Mapped[CompanyType]
    status: Mapped[CompanyStatus] = mapped_column(default=CompanyStatus.ACTIVE)
    time_zone: Mapped[str] = mapped_column(default="Europe/Moscow")
    reminds: Mapped[bool] = mapped_column(server_default="true")  # by SMS, before expiry
    created_at: Mapped[datetime]

    @property
    def is_active(self) -> bool:
        return self.status is CompanyStatus.ACTIVE

    def require_open_to_agents(self) -> None:
        """INV-CI6."""
        if not self.is_active:
            raise CompanySuspended
        if self.type not in {CompanyType.AGENCY, CompanyType.BROKER, CompanyType.PARTNER}:
            raise CompanyTakesNoAgents


class RoleKind(enum.StrEnum):
    SYSTEM = "System"
    INTERNAL = "Internal"
    PLATFORM = "Platform"


class RoleStatus(enum.StrEnum):
    ACTIVE = "Active"
    ARCHIVED = "Archived"


class Role(Model):
    __tablename__ = "role_definitions"
    __table_args__ = (
        CheckConstraint("(kind = 'Internal') = (company_id IS NOT NULL)", name="company"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    kind: Mapped[RoleKind]
    company_id: Mapped[UUID | None] = mapped_column(references("companies"), index=True)
    status: Mapped[RoleStatus] = mapped_column(default=RoleStatus.ACTIVE)
    permissions: Mapped[list[str]] = mapped_column(ARRAY(Text))
    created_at: Mapped[datetime]

    @property
    def title(self) -> str:
        """The name in the reader's language. Companies' own names are never translated."""
        return gettext(_SYSTEM_ROLE_NAMES[self.id]) if self.kind is RoleKind.SYSTEM else self.name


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
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    user_id: Mapped[UUID] = mapped_column(references("users"), index=True)
    role_id: Mapped[UUID] = mapped_column(references("role_definitions"))
    created_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]


class MembershipStatus(enum.StrEnum):
    ACTIVE = "Active"
    ENDED = "Ended"


class Membership(Model):
    __tablename__ = "agent_memberships"
    __table_args__ = (
        UniqueConstraint("user_id", "company_id"),
        Index(None, "company_id", "joined_at", "id"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    user_id: Mapped[UUID] = mapped_column(references("users"))
    status: Mapped[MembershipStatus]
    invitation_id: Mapped[UUID | None] = mapped_column(references("company_invitations"))
    joined_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]
    version: Mapped[int]
    # What the company knew on the last day. It does not learn of later changes to the account.
    last_phone: Mapped[str | None] = mapped_column(String(32))
    last_name: Mapped[str | None]
    last_search_key: Mapped[str | None]
