"""The checker's properties of agencies, their members and their apps."""

from tests.support.broker import TOPICS

_, MEMBERSHIP_TOPIC, ACCESS_TOPIC = TOPICS


def agencies_are_as_their_owners_left_them(history):
    expected, stored = set(history.diary.agencies), set(history.agencies)
    yield from (f"there should be {agency}" for agency in expected - stored)
    yield from (f"nobody was told of {agency}" for agency in stored - expected)
    closed = {agency.id for agency in expected if agency.status == "Closed"}
    for invitation_id, invitation in history.invitations.items():
        if invitation.company_id in closed and invitation.status == "Pending":
            yield f"invitation {invitation_id} outlived its company"


def no_token_follows_a_removal(history):
    for call in token_calls_after_removal(history.diary):
        if call.was_issued:
            yield f"{call.user_id} had no access to {call.company_id}, and got {call.grant} tokens"


def token_calls_after_removal(diary, cause=None):
    """Those begun while the person had no access. One that was under way may go either way."""
    return [
        call
        for removal in diary.removals
        if cause in (None, removal.cause)
        for call in diary.token_calls
        if (call.company_id, call.user_id) == (removal.company_id, removal.user_id)
        and removal.acknowledged_at < call.asked_at < removal.until
    ]


def nothing_is_half_done_in_silence(history):
    """The run gives no row a reason to be passed over, so each action must do all of them."""
    for bulk in history.diary.bulks:
        if not bulk.asked == bulk.said == bulk.found:
            yield f"{bulk.action}, of {bulk.asked}, said {bulk.said} and did {bulk.found}"
        if parts := set(bulk.meanwhile) - {0, bulk.asked}:
            yield f"{bulk.action}, of {bulk.asked}, failed and left {sorted(parts)} done"


def events_rebuild_the_members(history):
    """Twice: from Kafka's memberships and access, and from the log's whole members."""
    statuses = _latest(history.published, MEMBERSHIP_TOPIC)
    access = _latest(history.published, ACCESS_TOPIC)
    whole = _latest(history.member_events)
    stored = {(member.company_id, member.user_id): member for member in history.members}
    for who in {*statuses, *access, *whole} - stored.keys():
        yield f"events tell of {who}, who was never a member"
    for who, member in stored.items():
        roles = sorted(access.get(who, {}).get("roleIds", ()))
        rebuilt = (statuses.get(who, {}).get("status"), roles)
        if rebuilt != (member.status, [] if member.is_paused else member.role_ids):
            yield f"Kafka gives {rebuilt} for {member}"
        if who in whole:
            if _as_a_member(member, whole[who]) != member:
                yield f"the log gives {whole[who]} for {member}"
        elif not member.is_from_the_release:
            yield f"the log has nothing for {member}"


def _latest(events, topic=None):
    """As a consumer keeps them: a repeat of an old version changes nothing."""
    payloads = (event.payload for event in events if topic in (None, event.topic))
    in_order = sorted(payloads, key=lambda payload: payload["version"])
    return {(payload["companyId"], payload["userId"]): payload for payload in in_order}


def _as_a_member(member, payload):
    return member._replace(
        status=payload["status"],
        role_ids=sorted(payload["roleIds"]),
        phone=payload["phoneNumber"],
        name=payload["name"],
        version=payload["version"],
        is_paused=payload.get("paused", False),
    )
