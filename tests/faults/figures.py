"""How much a run did. One that left something out has proved nothing about it."""

from collections import Counter

from tests.faults.faults import KINDS
from tests.faults.team_checks import token_calls_after_removal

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
    "SMS taken by the first provider",
    "SMS taken by the second provider",
    "lists that went through both providers",
    "agencies Active",
    "agencies Closed",
    "join requests",
    "bulk actions: invite a list",
    "bulk actions: revoke all",
    "bulk actions: remove several",
    "tokens issued for authorization_code",
    "tokens issued for refresh_token",
    "tokens refused after a removal",
    "bulk actions: list the staff",
    "staff records confirmed",
    "tokens refused after a pause",
    "tokens refused after a merge",
    "members resumed",
]


def figures(history):
    calls = list({call.key: call for call in history.calls}.values())
    invitations, diary = history.invitations.values(), history.diary
    attempts = [*history.calls, *diary.steps]
    providers = {sms.invitation_id: sms.provider for sms in history.texted}
    return {
        "faults": len(history.faults),
        **_tally("{}", history.faults),
        **_tally("{}s acknowledged", (call.action for call in calls if call.succeeded)),
        "calls refused, having lost a race": sum(not call.succeeded for call in calls),
        "calls repeated after their answer": len(history.calls) - len(calls),
        "calls retried": sum(bool(call.setbacks) for call in attempts),
        **_tally("attempts that got {}", (s for call in attempts for s in call.setbacks)),
        **_tally("invitations {}", (stored.status for stored in invitations)),
        **_tally("agencies {}", (agency.status for agency in history.agencies)),
        "join requests": sum(len(agency.requests) for agency in history.agencies),
        **_tally("bulk actions: {}", (bulk.action for bulk in diary.bulks)),
        "bulk actions cut off and retried": sum(bool(bulk.meanwhile) for bulk in diary.bulks),
        **_tally("tokens issued for {}", (c.grant for c in diary.token_calls if c.was_issued)),
        "staff records confirmed": sum(step.action == "confirm" for step in diary.steps),
        **_tally("losses of access by a {}", (removal.cause for removal in diary.removals)),
        "members resumed": sum(step.action == "resume" for step in diary.steps),
        **{
            f"tokens refused after a {cause}": sum(
                not call.was_issued for call in token_calls_after_removal(diary, cause)
            )
            for cause in ("removal", "pause", "merge")
        },
        "members rebuilt from events": len(history.members),
        "events in the database": len(history.logged),
        "records in Kafka": len(history.published),
        **_tally("SMS taken by the {} provider", (sms.provider for sms in history.texted)),
        "lists that went through both providers": sum(
            len({providers[id_] for id_ in ids if id_ in providers}) > 1 for ids in diary.lists
        ),
        **_tally("SMS marked {}", (stored.sms_status for stored in invitations)),
    }


def what_never_happened(history):
    counts = figures(history)
    expected = [name for name in _MUST_HAPPEN if name not in history.left_out]
    return [f"never happened: {name}" for name in expected if not counts.get(name)]


def _tally(label, values):
    return dict(sorted(Counter(map(label.format, values)).items()))
