"""What the event log and the operator's log are told about each transition."""

from collections.abc import Sequence
from datetime import datetime
from typing import cast
from uuid import UUID

import structlog

from portal.core.db.session import after_commit
from portal.core.events.log import Change, Payload, record
from portal.core.phones import mask_phone
from portal.invitations.models import InvitationState, Status

_MOST_EXPIRIES_LOGGED = 100  # a line each would be a third of the work of a backlog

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
    """The invitee's name was corrected. It holds no name, which erasure would have to find."""

    event_type = "portal.invitee-renamed"


def record_transitions(
    invitations: Sequence[InvitationState],
    actor_id: UUID | None,
    cause: str | None = None,
    *,
    preceded_by: Sequence[Change] = (),
) -> None:
    """Records and logs the transitions. `preceded_by` shares their statement, to save a trip."""
    changes = changes_of(invitations, actor_id, cause)
    record(*preceded_by, *changes)
    after_commit(lambda: log_transitions(changes))


def changes_of(
    invitations: Sequence[InvitationState], actor_id: UUID | None, cause: str | None = None
) -> list[Change]:
    snapshots = (  # by name only: trying each alias first would raise an error for each field
        InvitationChanged.model_validate(i, from_attributes=True, by_alias=False, by_name=True)
        for i in invitations
    )
    return [Change(snapshot.id, snapshot, actor_id, cause) for snapshot in snapshots]


def log_transitions(changes: Sequence[Change]) -> None:
    if len(changes) > _MOST_EXPIRIES_LOGGED and all(map(_is_expiry, changes)):
        log.info("invitations.expired", count=len(changes))
        return
    for change in changes:
        snapshot = cast(InvitationChanged, change.payload)
        log.info(
            "invitation.changed",
            status=snapshot.status,
            invitation_id=snapshot.id,
            company_id=snapshot.company_id,
            actor_id=change.actor_id,
            phone=mask_phone(snapshot.phone_number),
        )


def _is_expiry(change: Change) -> bool:
    return cast(InvitationChanged, change.payload).status is Status.EXPIRED
