"""How much a run did. One that left something out has proved nothing about it."""

from collections import Counter

from tests.faults.faults import KINDS

_MUST_HAPPEN = [
    *KINDS,
    "invites acknowledged",
    "accepts acknowledged",
    "revokes acknowledged",
    "invitations Expired",
    "calls refused, having lost a race",
    "calls repeated after their answer",
    "calls retried",
    "records in Kafka",
    "SMS received by the gateway",
]


def figures(history):
    calls = list({call.key: call for call in history.calls}.values())
    invitations = history.invitations.values()
    return {
        "faults": len(history.faults),
        **_tally("{}", history.faults),
        **_tally("{}s acknowledged", (call.action for call in calls if call.succeeded)),
        "calls refused, having lost a race": sum(not call.succeeded for call in calls),
        "calls repeated after their answer": len(history.calls) - len(calls),
        "calls retried": sum(bool(call.setbacks) for call in history.calls),
        **_tally("attempts that got {}", (s for call in history.calls for s in call.setbacks)),
        **_tally("invitations {}", (stored.status for stored in invitations)),
        "events in the database": len(history.logged),
        "records in Kafka": len(history.published),
        "SMS received by the gateway": len(history.texted),
        **_tally("SMS marked {}", (stored.sms_status for stored in invitations)),
    }


def what_never_happened(history):
    counts = figures(history)
    return [f"never happened: {name}" for name in _MUST_HAPPEN if not counts.get(name)]


def _tally(label, values):
    return dict(sorted(Counter(map(label.format, values)).items()))
