"""The events that leave the portal. Each type is a Kafka topic."""

from portal.companies.events import MemberChanged, MembershipChanged, UserAccessChanged
from portal.core.events import Payload
from portal.invitations.events import InvitationChanged
from portal.joining.events import JoinRequestChanged
from portal.settings import Settings


def _by_type(*payloads: type[Payload]) -> dict[str, type[Payload]]:
    return {payload.event_type: payload for payload in payloads}


PUBLIC_EVENTS = _by_type(InvitationChanged, MembershipChanged, UserAccessChanged)
# The others reach only a consumer that asks, as one written before them might choke on them.
ALL_EVENTS = PUBLIC_EVENTS | _by_type(MemberChanged, JoinRequestChanged)


def kafka_topics(settings: Settings) -> set[str]:
    return set(ALL_EVENTS if settings.kafka_extra_topics else PUBLIC_EVENTS)
