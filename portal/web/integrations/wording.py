"""The plain words for what happens to webhooks."""

from portal.companies.events import (
    CompanyChanged,
    MemberChanged,
    MembershipChanged,
    UserAccessChanged,
)
from portal.core.i18n import N_, gettext
from portal.integrations.webhooks.destinations import PrivateAddress
from portal.integrations.webhooks.models import Delivery, DeliveryStatus, WhyOff
from portal.invitations.events import InvitationChanged
from portal.joining.events import JoinRequestChanged
from portal.oidc.models import Logout
from portal.paperwork.events import ReceiptChanged

_EVENTS = {
    InvitationChanged.event_type: N_("Invitation changed"),
    MembershipChanged.event_type: N_("Membership changed"),
    UserAccessChanged.event_type: N_("Access changed"),
    MemberChanged.event_type: N_("The whole member, after any change"),
    JoinRequestChanged.event_type: N_("Join request changed"),
    ReceiptChanged.event_type: N_("A document was agreed to, or a consent withdrawn"),
    CompanyChanged.event_type: N_("The company changed"),
}

_WHY_OFF = {
    WhyOff.BY_HAND: N_("It was turned off on this page."),
    WhyOff.GONE: N_("The receiver answered 410, which asks to stop."),
    WhyOff.FAILING: N_("Nothing could be delivered for three days."),
    WhyOff.OWNER_PAUSED: N_("Whoever set it up is paused. It comes back on when they do."),
    WhyOff.OWNER_LOST_ACCESS: N_(
        "Whoever set it up has lost access. Check the address and replace the secret."
    ),
}

_STATUSES = {
    DeliveryStatus.WAITING: N_("In the queue"),
    DeliveryStatus.DELIVERED: N_("Delivered"),
    DeliveryStatus.FAILED: N_("Not delivered"),
}

_TIMED_OUT = N_("No answer in time")
_OTHER_FAILURE = N_("The connection failed")
_FAILURES = {  # by the exception's name
    PrivateAddress.__name__: N_("The address is not a public https one"),
    "gaierror": N_("The host was not found"),
    "ConnectionRefusedError": N_("The connection was refused"),
    "SSLCertVerificationError": N_("The certificate is not valid"),
    "TimeoutError": _TIMED_OUT,
    "timed out": _TIMED_OUT,
}


def event_name(event_type: str) -> str:
    return gettext(_EVENTS[event_type])


def why_off(why: WhyOff) -> str:
    return gettext(_WHY_OFF[why])


def delivery_status(status: DeliveryStatus) -> str:
    return gettext(_STATUSES[status])


def delivery_result(delivery: Delivery | Logout) -> str:
    if delivery.failure:
        return gettext(_FAILURES.get(delivery.failure, _OTHER_FAILURE))
    return f"HTTP {delivery.http_status}" if delivery.http_status else ""
