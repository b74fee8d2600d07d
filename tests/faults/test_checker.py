"""The checker can fail: each test spoils a sound history in one way."""

from dataclasses import replace

import pytest

from tests.faults.checker import INVITATION_TOPIC, findings
from tests.faults.figures import what_never_happened
from tests.faults.history import (
    Agency,
    Assignment,
    Bulk,
    Call,
    Diary,
    Event,
    History,
    Invitation,
    Member,
    Membership,
    Removal,
    Seat,
    Sms,
    Step,
    TokenCall,
)
from tests.faults.team_checks import ACCESS_TOPIC, MEMBERSHIP_TOPIC

ANNA = Seat("agency", "anna", "+79160000001", "agent")
BORIS = Seat("agency", "boris", "+79160000002", "agent")
VERAS = Agency("own", "vera", "Closed", frozenset(), (("gleb", "Approved"),))
TOO_LATE = {"code": "IDENTITY_INVITATION_INVALID_STATUS"}


def event(key, version, status):
    return Event(f"{key}{version}", INVITATION_TOPIC, key, {"version": version, "status": status})


def about_anna(topic, version, **facts):
    payload = {"companyId": "agency", "userId": "anna", "version": version, **facts}
    return Event(f"{topic}{version}", topic, "m", payload)


@pytest.fixture
def history():
    """Anna accepted invitation "a" just before a revoke. Boris has not answered "b".

    Vera signed up, removed Gleb at the moment 10, and has closed her agency.
    """
    events = [event("a", 1, "Pending"), event("a", 2, "Accepted"), event("b", 1, "Pending")]
    events += [
        about_anna(MEMBERSHIP_TOPIC, 1, status="Active"),
        about_anna(ACCESS_TOPIC, 1, roleIds=["agent"]),
    ]
    whole = {"status": "Active", "roleIds": ["agent"], "phoneNumber": ANNA.phone, "name": None}
    return History(
        faults=[],
        left_out={},
        has_settled=True,
        calls=[
            Call("invite", "k1", ANNA, None, 201, {"invitationId": "a"}, ("no answer", "503")),
            Call("invite", "k2", BORIS, None, 201, {"invitationId": "b"}),
            Call("accept", "k3", ANNA, "a", 200, {"status": "Accepted", "membershipId": "m"}),
            Call("revoke", "k4", ANNA, "a", 409, TOO_LATE),
        ],
        made_overdue=set(),
        diary=Diary(
            steps=[Step("sign up", 303, True, ("503",))],
            agencies=[VERAS],
            bulks=[Bulk("remove several", asked=2, said=2, found=2, meanwhile=(0, 2))],
            token_calls=[
                TokenCall("own", "gleb", "refresh_token", 9, True),
                TokenCall("own", "gleb", "refresh_token", 11, False),
                TokenCall("own", "vera", "refresh_token", 11, True),
            ],
            removals=[Removal("own", "gleb", 10)],
        ),
        invitations={
            "a": Invitation("agency", ANNA.phone, "agent", "Accepted", 2, "Sent"),
            "b": Invitation("agency", BORIS.phone, "agent", "Pending", 1, "Sent"),
        },
        memberships=[Membership("m", "agency", "anna", "a", "Active")],
        assignments=[Assignment("agency", "anna", "agent")],
        members=[Member("m", "agency", "anna", "Active", ["agent"], ANNA.phone, None, 1)],
        agencies=[VERAS],
        logged=events,
        member_events=[about_anna("whole", 1, **whole)],
        published=list(events),
        texted=[Sms("a", ANNA.phone, "first"), Sms("b", BORIS.phone, "second")],
    )


def broken(history):
    return {finding.partition(":")[0] for finding in findings(history)}


def store(history, invitation_id, **changes):
    history.invitations[invitation_id] = history.invitations[invitation_id]._replace(**changes)


def test_a_sound_history_has_no_findings_even_with_repeats(history):
    history.calls += history.calls
    history.published += reversed(history.published)
    assert findings(history) == []


def test_a_lost_event(history):
    del history.published[1]
    assert f"kafka: event a2 never reached {INVITATION_TOPIC}" in findings(history)


def test_an_event_lost_from_the_database_too(history):
    del history.published[1], history.logged[1]
    assert broken(history) == {"changes", "kafka"}


def test_a_version_that_first_appears_early(history):
    history.published.insert(0, history.published[1])
    assert broken(history) == {"kafka"}


def test_a_published_event_that_was_never_committed(history):
    history.published.append(event("c", 1, "Pending"))
    assert broken(history) == {"kafka"}


def test_a_lost_invitation(history):
    history.calls.append(Call("invite", "k5", BORIS, None, 201, {"invitationId": "c"}))
    assert broken(history) == {"changes"}


def test_a_lost_revoke(history):
    history.calls.append(Call("revoke", "k5", BORIS, "b", 200, {"status": "Revoked"}))
    assert broken(history) == {"changes"}


def test_a_missed_expiry(history):
    history.made_overdue.add("b")
    assert broken(history) == {"changes"}


def test_an_invitation_that_nobody_was_told_of(history):
    del history.calls[1]
    assert broken(history) == {"changes"}


def test_a_key_with_two_answers(history):
    history.calls.append(replace(history.calls[2], status=409, body=TOO_LATE))
    assert broken(history) == {"changes"}


def test_two_winners_of_a_race(history):
    history.calls[3] = replace(history.calls[3], status=200, body={"status": "Revoked"})
    assert broken(history) == {"changes"}


def test_a_refusal_with_no_cause(history):
    history.calls.append(Call("revoke", "k5", BORIS, "b", 409, TOO_LATE))
    assert broken(history) == {"changes"}


@pytest.mark.parametrize("rows", ["memberships", "assignments"])
def test_an_accept_that_gave_no_access(history, rows):
    getattr(history, rows).clear()
    assert broken(history) == {"access"}


def test_access_with_no_accept(history):
    history.assignments.append(Assignment("agency", "boris", "agent"))
    assert broken(history) == {"access"}


@pytest.mark.parametrize(
    ("marked", "times", "is_sound"),
    [
        ("Sent", 2, False),
        ("Sent", 0, False),
        ("Unknown", 2, False),
        ("Unknown", 1, True),
        ("Unknown", 0, True),
        ("Cancelled", 1, False),
        ("Cancelled", 0, True),
        ("Queued", 0, False),
        (None, 0, False),
    ],
)
def test_an_sms_must_have_gone_as_it_is_marked(history, marked, times, is_sound):
    store(history, "a", sms_status=marked)
    history.texted[:1] *= times
    assert broken(history) == (set() if is_sound else {"sms"})


def test_a_cancelled_sms_of_a_live_invitation(history):
    store(history, "b", sms_status="Cancelled")
    del history.texted[1]
    assert broken(history) == {"sms"}


@pytest.mark.parametrize("marked", ["Sent", "Unknown"])
def test_an_sms_that_went_through_both_providers(history, marked):
    store(history, "a", sms_status=marked)
    history.texted.append(Sms("a", ANNA.phone, "second"))
    assert broken(history) == {"sms"}


def test_a_lost_invitation_of_a_list(history):
    history.diary.lists.append(["c"])
    assert broken(history) == {"changes"}


@pytest.mark.parametrize(
    "stored",
    [
        [],
        [VERAS, VERAS._replace(id="twin")],
        [VERAS._replace(status="Active")],
        [VERAS._replace(members=frozenset({"gleb"}))],
        [VERAS._replace(requests=VERAS.requests * 2)],
        [VERAS._replace(paused=frozenset({"gleb"}))],
        [VERAS._replace(unconfirmed=frozenset({ANNA.phone}))],
        [VERAS._replace(headcount=1)],
    ],
    ids=[
        *("lost", "doubled", "still open", "a member is left", "a request is doubled"),
        *("a pause is left", "a staff record is left", "someone is still counted"),
    ],
)
def test_an_agency_that_is_not_as_its_owner_left_it(history, stored):
    history.agencies = stored
    assert broken(history) == {"agencies"}


def test_an_invitation_that_outlived_its_company(history):
    history.agencies = history.diary.agencies = [VERAS._replace(id="agency")]
    assert broken(history) == {"agencies"}


@pytest.mark.parametrize("grant", ["refresh_token", "authorization_code"])
def test_a_token_after_a_removal(history, grant):
    history.diary.token_calls.append(TokenCall("own", "gleb", grant, 12, True))
    assert broken(history) == {"tokens"}


@pytest.mark.parametrize(("asked_at", "is_sound"), [(19, True), (25, False), (31, True)])
def test_a_token_during_a_pause(history, asked_at, is_sound):
    history.diary.removals.append(Removal("own", "vera", 20, "pause", until=30))
    history.diary.token_calls.append(TokenCall("own", "vera", "refresh_token", asked_at, True))
    assert broken(history) == (set() if is_sound else {"tokens"})


def test_a_pause_that_only_the_whole_members_event_tells_of(history):
    history.members[0] = history.members[0]._replace(is_paused=True)
    history.member_events[0].payload["paused"] = True
    assert broken(history) == {"replay"}
    for events in (history.logged, history.published):
        events.append(about_anna(ACCESS_TOPIC, 2, roleIds=[]))
    assert broken(history) == set()


@pytest.mark.parametrize("change", [{"found": 1}, {"said": 1, "found": 1}, {"meanwhile": (1,)}])
def test_a_bulk_action_that_was_half_done(history, change):
    history.diary.bulks[0] = history.diary.bulks[0]._replace(**change)
    assert broken(history) == {"bulk"}


@pytest.mark.parametrize(
    "change", [{"status": "Ended"}, {"role_ids": []}, {"name": "Анна"}, {"version": 2}]
)
def test_a_change_to_a_member_with_no_event(history, change):
    history.members[0] = history.members[0]._replace(**change)
    assert broken(history) == {"replay"}


def test_an_event_of_access_that_was_never_given(history):
    invented = about_anna(ACCESS_TOPIC, 2, roleIds=["owner"])
    history.logged.append(invented)
    history.published.append(invented)
    assert broken(history) == {"replay"}


def test_events_of_someone_who_never_joined(history):
    history.members.clear()
    assert broken(history) == {"replay"}


def test_only_a_member_from_the_release_may_lack_a_whole_event(history):
    history.member_events.clear()
    assert broken(history) == {"replay"}
    history.members[0] = history.members[0]._replace(is_from_the_release=True)
    assert broken(history) == set()


@pytest.mark.parametrize("step", [Step("join", 403, False), Step("join", 200, True, ("500",))])
def test_a_step_that_went_wrong(history, step):
    history.diary.steps.append(step)
    assert broken(history) == {"service"}


def test_a_server_error(history):
    history.calls[0] = replace(history.calls[0], setbacks=("500",))
    assert broken(history) == {"service"}


def test_a_run_that_left_something_out(history):
    history.faults, history.left_out = ["broker frozen"], {"disk full": "it may not mount"}
    missing = {line.removeprefix("never happened: ") for line in what_never_happened(history)}
    assert missing >= {"SIGKILL of a worker", "revokes acknowledged", "invitations Expired"}
    assert not missing & {"broker frozen", "disk full", "accepts acknowledged", "calls retried"}
