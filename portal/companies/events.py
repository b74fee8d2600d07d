"""What the log is told about memberships and access."""

from uuid import UUID

from portal.companies.models import MembershipStatus
from portal.core.events import Payload


class MembershipChanged(Payload):
    event_type = "pin.identity.agent-membership-changed.v1"

    id: UUID
    user_id: UUID
    status: MembershipStatus
    invitation_id: UUID | None
    version: int


class UserAccessChanged(Payload):
    event_type = "pin.identity.user-access-changed.v1"

    user_id: UUID
    role_ids: list[UUID]
    permissions: list[str]
    version: int
