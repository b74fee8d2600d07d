"""What the log is told about receipts. It is never told an answer."""

from datetime import datetime
from uuid import UUID

from portal.accounts.sessions import Proof
from portal.core.events.log import Payload


class ReceiptChanged(Payload):
    """A member agreed to a version of a document, or withdrew a consent."""

    event_type = "pin.identity.receipt-changed.v1"

    id: UUID
    user_id: UUID
    document_id: UUID
    version_id: UUID
    title: str
    sha256: str
    accepted_at: datetime
    withdrawn_at: datetime | None
    proven_by: Proof | None
    version: int
