"""The events that leave the portal. Each type but a receipt's is a Kafka topic."""

from portal.accounts.users import UserChanged
from portal.companies.events import (
    CompanyChanged,
    MemberChanged,
    MembershipChanged,
    UserAccessChanged,
)
from portal.core.events.log import Payload
from portal.invitations.events import InvitationChanged
from portal.joining.events import JoinRequestChanged
from portal.paperwork.events import ReceiptChanged
from portal.settings import Settings


def _by_type(*payloads: type[Payload]) -> dict[str, type[Payload]]:
    return {payload.event_type: payload for payload in payloads}


PUBLIC_EVENTS = _by_type(InvitationChanged, MembershipChanged, UserAccessChanged)
# The others reach only a consumer that asks, as one written before them might choke on them.
COMPANY_EVENTS = PUBLIC_EVENTS | _by_type(
    MemberChanged, JoinRequestChanged, CompanyChanged, ReceiptChanged
)
ALL_EVENTS = COMPANY_EVENTS | _by_type(UserChanged)  # an account is no company's


def kafka_topics(settings: Settings) -> set[str]:
    wanted = ALL_EVENTS if settings.kafka_extra_topics else PUBLIC_EVENTS
    return wanted.keys() - {ReceiptChanged.event_type}
