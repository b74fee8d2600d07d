"""A company's connection to its CRM, and which user there each of its people is."""

import enum
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import ForeignKey, Index, String, UniqueConstraint
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import Model, references
from portal.crm.connector import Trouble
from portal.crm.kinds import CrmKind
from portal.integrations.webhooks.models import SCHEMA

EVERYONE_ELSE = "else"  # among the offices in `Connection.departments`


class Connection(Model):
    __tablename__ = "crm_connections"
    __table_args__ = (SCHEMA,)

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"), unique=True)
    owner_id: Mapped[UUID | None] = mapped_column(references("users"))  # who gave the address
    kind: Mapped[CrmKind]
    host: Mapped[str]
    sealed_address: Mapped[str]
    maker_id: Mapped[str]  # the CRM's user whom the address acts as
    departments: Mapped[dict[str, str]] = mapped_column(JSONB)  # by office
    after_position: Mapped[int | None]  # in the event log; none until the owner has matched
    trouble: Mapped[Trouble | None]
    failures: Mapped[int] = mapped_column(default=0)  # in a row
    free_at: Mapped[datetime]  # until then a worker is calling it, or it rests
    created_at: Mapped[datetime]

    @property
    def is_started(self) -> bool:
        return self.after_position is not None

    def department_of(self, office_id: UUID | None) -> str:
        return self.departments.get(str(office_id)) or self.departments[EVERYONE_ELSE]


class IfUnmatched(enum.StrEnum):
    """What to do for a member who has no user in the CRM."""

    LOOK = "Look"  # make one, unless some user has their phone or e-mail
    MAKE = "Make"
    LEAVE = "Leave"


class Link(Model):
    """A present or former member. The portal touches only the CRM's users that a link names."""

    __tablename__ = "crm_links"
    __table_args__ = (
        UniqueConstraint("connection_id", "crm_user_id"),
        Index("ix_crm_links_due", "connection_id", "due_at", postgresql_where="due_at IS NOT NULL"),
        Index("ix_crm_links_troubled", "connection_id", postgresql_where="trouble IS NOT NULL"),
        SCHEMA,
    )

    connection_id: Mapped[UUID] = mapped_column(
        ForeignKey(Connection.id, ondelete="CASCADE"), primary_key=True
    )
    user_id: Mapped[UUID] = mapped_column(references("users"), primary_key=True)
    crm_user_id: Mapped[str | None]
    if_unmatched: Mapped[IfUnmatched] = mapped_column(server_default="Look")
    # As the portal last left the user. It is none while that is unknown.
    is_dismissed: Mapped[bool | None]
    takes_back: Mapped[bool] = mapped_column(server_default="true")  # unless another dismissed them
    office_id: Mapped[UUID | None]  # whose department they were last given
    # Set while a user may have been made without our hearing of it.
    tried_email_hash: Mapped[bytes | None]
    tried_at: Mapped[datetime | None]
    trouble: Mapped[Trouble | None]
    is_told: Mapped[bool] = mapped_column(server_default="false")  # of a failed dismissal
    changed_at: Mapped[datetime]
    due_at: Mapped[datetime | None]  # none while there is nothing to do
    version: Mapped[int] = mapped_column(server_default="0")  # rises each time that it is queued

    def queue(self) -> None:
        self.due_at, self.trouble, self.version = clock.now(), None, self.version + 1


class StaffMatch(Model):
    """The user of someone on the staff. It passes to their link when they confirm the record.

    One that came with a list counts only once that very list is saved, and gives it its record.
    """

    __tablename__ = "crm_staff_matches"
    __table_args__ = (SCHEMA,)

    connection_id: Mapped[UUID] = mapped_column(
        ForeignKey(Connection.id, ondelete="CASCADE"), primary_key=True
    )
    phone_number: Mapped[str] = mapped_column(String(32), primary_key=True)
    crm_user_id: Mapped[str]
    draft_id: Mapped[UUID | None]
    staff_record_id: Mapped[UUID | None] = mapped_column(references("staff_records"))
    created_at: Mapped[datetime]
