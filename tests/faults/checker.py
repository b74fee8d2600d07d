"""Compares what clients were told with the database, the topics and the SMS gateways."""

from collections import Counter, defaultdict

from tests.faults import team_checks
from tests.faults.history import Assignment, Membership
from tests.support.broker import TOPICS

INVITATION_TOPIC = TOPICS[0]
_FAIR_SETBACKS = {"no answer", "409", "503"}


def findings(history):
    """One line for each thing that is wrong, beginning with the property that it breaks."""
    properties = {
        "changes": _changes_happened_once,
        "kafka": _every_version_was_published_in_order,
        "access": _access_follows_accepts,
        "sms": _each_sms_went_once,
        "agencies": team_checks.agencies_are_as_their_owners_left_them,
        "tokens": team_checks.no_token_follows_a_removal,
        "bulk": team_checks.nothing_is_half_done_in_silence,
        "replay": team_checks.events_rebuild_the_members,
        "service": _the_portal_kept_working,
    }
    return [f"{name}: {line}" for name, check in properties.items() for line in check(history)]


def _changes_happened_once(history):
    first_answers = {}
    for call in history.calls:
        first = first_answers.setdefault(call.key, call)
        if (call.status, call.body) != (first.status, first.body):
            yield f"key {call.key} was told {first.body}, and then {call.body}"

    invited = {call.body["invitationId"]: call.seat for call in _successes(history, "invite")}
    others = history.diary.approved.union(*history.diary.lists)
    for invitation_id in history.invitations.keys() - invited.keys() - others:
        yield f"no client was told of invitation {invitation_id}"
    for invitation_id in others - history.invitations.keys():
        yield f"invitation {invitation_id}, of a list or a join request, is lost"

    endings = _grouped(
        (call.invitation_id, call.body["status"])
        for call in _successes(history, "accept", "revoke")
    )
    logged = _invitation_versions(history.logged)
    for invitation_id, seat in invited.items():
        unanswered = "Expired" if invitation_id in history.made_overdue else "Pending"
        told = endings[invitation_id] or [unanswered]
        versions = _versions_up_to(told[0])
        expected = (seat.company_id, seat.phone, seat.role_id, told[0], len(versions))
        stored = history.invitations.get(invitation_id)
        if len(told) > 1:
            yield f"invitation {invitation_id} was ended more than once: {told}"
        elif stored is None or stored[:5] != expected:
            yield f"invitation {invitation_id} should be {expected}, but is {stored}"
        elif logged[invitation_id] != versions:
            yield f"invitation {invitation_id} has the events {logged[invitation_id]}"

    for call in history.calls:
        if not call.succeeded and not _was_rightly_refused(call, history):
            yield f"{call.action} with key {call.key} was wrongly told {call.body}"


def _was_rightly_refused(call, history):
    stored = history.invitations.get(call.invitation_id)
    if stored is None or stored.status == "Pending":
        return False
    is_overdue = (call.action, stored.status) == ("accept", "Expired")
    reason = "EXPIRED" if is_overdue else "INVALID_STATUS"
    return call.body["code"] == f"IDENTITY_INVITATION_{reason}"


def _every_version_was_published_in_order(history):
    logged = {event.id: event for event in history.logged}
    for event in history.published:
        if event != logged.get(event.id):
            yield f"event {event.id} in {event.topic} is not the one in the database"

    firsts = {event.id: event for event in history.published}  # a repeat keeps the first's place
    for event_id in logged.keys() - firsts.keys():
        yield f"event {event_id} never reached {logged[event_id].topic}"

    by_key = _grouped(((e.topic, e.key), e.payload["version"]) for e in firsts.values())
    for (topic, key), versions in by_key.items():
        if versions != list(range(1, len(versions) + 1)):
            yield f"{key} in {topic} first appears with the versions {versions}"

    published = _invitation_versions(firsts.values())
    for invitation_id, stored in history.invitations.items():
        if published[invitation_id] != _versions_up_to(stored.status):
            yield f"invitation {invitation_id}, {stored.status}, has {published[invitation_id]}"


def _access_follows_accepts(history):
    accepts = _successes(history, "accept")
    memberships = [
        Membership(c.body["membershipId"], *c.seat[:2], c.invitation_id, "Active") for c in accepts
    ]
    assignments = [Assignment(*call.seat[:2], call.seat.role_id) for call in accepts]
    expected = Counter([*memberships, *assignments])
    stored = Counter([*history.memberships, *history.assignments])
    yield from (f"an accept succeeded, but there is no {row}" for row in expected - stored)
    yield from (f"no accept accounts for {row}" for row in stored - expected)


def _each_sms_went_once(history):
    phones = _grouped((sms.invitation_id, sms.phone) for sms in history.texted)
    providers = _grouped((sms.invitation_id, sms.provider) for sms in history.texted)
    for invitation_id in phones.keys() - history.invitations.keys():
        yield f"an SMS went for {invitation_id}, which is no invitation"
    for invitation_id, stored in history.invitations.items():
        once, never = [stored.phone], []
        allowed = {
            "Sent": [once],
            "Unknown": [once, never],
            "Cancelled": [] if stored.status == "Pending" else [never],
        }
        if phones[invitation_id] not in allowed.get(stored.sms_status, []):
            yield (
                f"the SMS of {invitation_id}, {stored.status}, is marked {stored.sms_status} "
                f"and went to {phones[invitation_id]} through {providers[invitation_id]}"
            )


def _the_portal_kept_working(history):
    if not history.has_settled:
        yield "the background work never finished"
    for call in history.calls:
        if errors := set(call.setbacks) - _FAIR_SETBACKS:
            yield f"{call.action} with key {call.key} got {sorted(errors)}"
    for step in history.diary.steps:
        if not step.is_expected or set(step.setbacks) - _FAIR_SETBACKS:
            yield f"'{step.action}' got {sorted(set(step.setbacks))}, then {step.status}"


def _successes(history, *actions):
    """One for each key."""
    calls = [call for call in history.calls if call.action in actions and call.succeeded]
    return list({call.key: call for call in reversed(calls)}.values())


def _versions_up_to(status):
    return [(1, "Pending")] if status == "Pending" else [(1, "Pending"), (2, status)]


def _invitation_versions(events):
    return _grouped(
        (event.key, (event.payload["version"], event.payload["status"]))
        for event in events
        if event.topic == INVITATION_TOPIC
    )


def _grouped(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
