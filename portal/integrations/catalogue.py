"""The events that leave the portal. Each type is a Kafka topic."""

from portal.companies.events import MembershipChanged, UserAccessChanged
from portal.core.events import Payload
from portal.invitations.events import InvitationChanged

PUBLIC_EVENTS: dict[str, type[Payload]] = {
    payload.event_type: payload
    for payload in (InvitationChanged, MembershipChanged, UserAccessChanged)
}
