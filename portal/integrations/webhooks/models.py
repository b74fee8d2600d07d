"""Where a company's events go, and what became of each."""

import enum
from datetime import datetime, timedelta
from urllib.parse import urlsplit
from uuid import UUID, uuid4

from sqlalchemy import ForeignKey, Index, Text, UniqueConstraint, literal_column
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from portal.core.db.session import Model, references
from portal.integrations.webhooks.retries import with_jitter, without_a_long_rest

SCHEMA = {"schema": "integrations"}

RETRY_AFTER = (  # a little over three days in all
    *(timedelta(seconds=seconds) for seconds in (5, 15)),
    *(timedelta(minutes=minutes) for minutes in (1, 5, 30)),
    *(timedelta(hours=hours) for hours in (2, 5, 10, 14, 20, 24)),
)


class WhyOff(enum.StrEnum):
    BY_HAND = "ByHand"
    GONE = "Gone"
    FAILING = "Failing"
    OWNER_PAUSED = "OwnerPaused"
    OWNER_LOST_ACCESS = "OwnerLostAccess"


class Endpoint(Model):
    __tablename__ = "webhook_endpoints"
    __table_args__ = (SCHEMA,)

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"), index=True)
    owner_id: Mapped[UUID] = mapped_column(references("users"))  # who last set it up or on
    url: Mapped[str]
    event_types: Mapped[list[str]] = mapped_column(ARRAY(Text))
    after_position: Mapped[int]  # it is not sent the company's past
    why_off: Mapped[WhyOff | None]
    owner_is_told: Mapped[bool] = mapped_column(server_default="true")  # that the portal stopped it
    secret_generation: Mapped[int] = mapped_column(default=1)
    rotated_at: Mapped[datetime | None]
    free_at: Mapped[datetime]  # until then a worker is calling it, or it rests after a failure
    failing_since: Mapped[datetime | None]
    created_at: Mapped[datetime]

    def end_long_rest(self, now: datetime) -> None:
        self.free_at = without_a_long_rest(self.free_at, now)

    @property
    def host(self) -> str:
        """The address's host, for lists and logs: the rest often holds a token."""
        return urlsplit(self.url).hostname or ""


class DeliveryStatus(enum.StrEnum):
    WAITING = "Waiting"
    DELIVERED = "Delivered"
    FAILED = "Failed"


class Delivery(Model):
    __tablename__ = "webhook_deliveries"
    __table_args__ = (
        UniqueConstraint("endpoint_id", "event_row_id"),
        Index(None, "endpoint_id", "created_at", "id"),
        Index(
            "ix_webhook_deliveries_waiting",
            "endpoint_id",
            "due_at",
            postgresql_where="status = 'Waiting'",
        ),
        SCHEMA,
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    endpoint_id: Mapped[UUID] = mapped_column(ForeignKey(Endpoint.id, ondelete="CASCADE"))
    event_row_id: Mapped[int | None] = mapped_column(references("events"))  # none for a test
    status: Mapped[DeliveryStatus] = mapped_column(default=DeliveryStatus.WAITING)
    attempts: Mapped[int] = mapped_column(default=0)  # since it was queued or replayed
    due_at: Mapped[datetime]
    tried_at: Mapped[datetime | None]
    http_status: Mapped[int | None]
    failure: Mapped[str | None]  # why there was no answer
    created_at: Mapped[datetime]

    def succeed(self) -> None:
        self.status = DeliveryStatus.DELIVERED

    def fail(self, now: datetime) -> None:
        """Plans the next try, or gives up. A test is tried once, since someone is watching."""
        if self.event_row_id is None or self.attempts > len(RETRY_AFTER):
            self.status = DeliveryStatus.FAILED
        else:
            self.due_at = now + with_jitter(RETRY_AFTER[self.attempts - 1])


# A literal, so that prepared statements can still use the partial index.
IS_WAITING = Delivery.status == literal_column("'Waiting'")
