"""What the log is told about join links and requests."""

from collections.abc import Iterable
from uuid import UUID

from portal.core.events.log import Change, Payload, record
from portal.joining.models import JoinRequest, RequestStatus


class JoinRequestChanged(Payload):
    """Someone asked to join through a link, or their request was settled."""

    event_type = "pin.identity.join-request-changed.v1"

    id: UUID
    join_link_id: UUID
    status: RequestStatus
    invitation_id: UUID | None
    version: int


class JoinLinkChanged(Payload):
    event_type = "portal.join-link-changed"

    name: str
    is_deleted: bool


def record_requests(requests: Iterable[JoinRequest], actor_id: UUID | None) -> None:
    """Records each request's event. The asker is no actor: their account is not the company's."""
    record(*(Change(each.id, JoinRequestChanged.taken_from(each), actor_id) for each in requests))
