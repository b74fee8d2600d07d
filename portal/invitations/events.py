"""What the event log and the operator's log are told about each transition."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

import structlog

from portal.core.database import after_commit
from portal.core.events import Change, Payload, record
from portal.core.phones import mask_phone
from portal.invitations.model import Invitation, Status

log = structlog.get_logger()


class InvitationChanged(Payload):
    """An invitation was created, accepted, declined, revoked, or has expired."""

    event_type = "pin.identity.company-invitation-changed.v1"

    id: UUID
    phone_number: str
    target_role_id: UUID
    status: Status
    invited_by_user_id: UUID
    accepted_by_user_id: UUID | None
    expires_at: datetime
    version: int


class InviteeRenamed(Payload):
    """It holds no name, which erasure would have to find."""

    event_type = "portal.invitee-renamed"


def record_transitions(
    invitations: Sequence[Invitation], actor_id: UUID | None, cause: str | None = None
) -> None:
    snapshots = [InvitationChanged.model_validate(i, from_attributes=True) for i in invitations]
    record(*(Change(snapshot.id, snapshot, actor_id, cause) for snapshot in snapshots))

    def log_transitions() -> None:
        for snapshot in snapshots:
            log.info(
                "invitation.changed",
                status=snapshot.status,
                invitation_id=snapshot.id,
                company_id=snapshot.company_id,
                actor_id=actor_id,
                phone=mask_phone(snapshot.phone_number),
            )

    after_commit(log_transitions)
