"""The checker can fail: each test spoils a sound history in one way."""

from dataclasses import replace

import pytest

from tests.faults.checker import INVITATION_TOPIC, findings
from tests.faults.figures import what_never_happened
from tests.faults.history import Assignment, Call, Event, History, Invitation, Membership, Seat

ANNA = Seat("agency", "anna", "+79160000001", "agent")
BORIS = Seat("agency", "boris", "+79160000002", "agent")
TOO_LATE = {"code": "IDENTITY_INVITATION_INVALID_STATUS"}


def event(key, version, status):
    return Event(f"{key}{version}", INVITATION_TOPIC, key, {"version": version, "status": status})


@pytest.fixture
def history():
    """Anna accepted invitation "a" just before a revoke. Boris has not answered "b"."""
    events = [event("a", 1, "Pending"), event("a", 2, "Accepted"), event("b", 1, "Pending")]
    return History(
        faults=[],
        has_settled=True,
        calls=[
            Call("invite", "k1", ANNA, None, 201, {"invitationId": "a"}, ("no answer", "503")),
            Call("invite", "k2", BORIS, None, 201, {"invitationId": "b"}),
            Call("accept", "k3", ANNA, "a", 200, {"status": "Accepted", "membershipId": "m"}),
            Call("revoke", "k4", ANNA, "a", 409, TOO_LATE),
        ],
        made_overdue=set(),
        invitations={
            "a": Invitation("agency", ANNA.phone, "agent", "Accepted", 2, "Sent"),
            "b": Invitation("agency", BORIS.phone, "agent", "Pending", 1, "Sent"),
        },
        memberships=[Membership("m", "agency", "anna", "a", "Active")],
        assignments=[Assignment("agency", "anna", "agent")],
        logged=events,
        published=list(events),
        texted=[("a", ANNA.phone), ("b", BORIS.phone)],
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


def test_a_server_error(history):
    history.calls[0] = replace(history.calls[0], setbacks=("500",))
    assert broken(history) == {"service"}


def test_a_run_that_left_something_out(history):
    history.faults = ["broker frozen"]
    missing = {line.removeprefix("never happened: ") for line in what_never_happened(history)}
    assert missing >= {"SIGKILL of a worker", "revokes acknowledged", "invitations Expired"}
    assert not missing & {"broker frozen", "accepts acknowledged", "calls retried"}
