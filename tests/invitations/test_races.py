"""Requests that arrive together, each over its own socket and database connection."""

from collections import Counter
from datetime import timedelta
from functools import partial
from uuid import uuid4

import pytest

from portal.companies.lifecycle import set_company_status
from portal.companies.models import CompanyStatus
from portal.core import clock
from portal.invitations.answering import accept
from portal.invitations.expiry import expire_next_batch
from portal.team.roles import archive_role_as_operator
from tests.support.api import problem
from tests.support.live import LiveApi, live_server
from tests.support.races import at_once, overlapping
from tests.support.team import kinds

INVALID_STATUS = "IDENTITY_INVITATION_INVALID_STATUS"


@pytest.fixture
def live(world):
    with live_server(world.app) as url:
        yield lambda person=None, company=None: LiveApi(
            url, person and world.token(person, company)
        )


@pytest.fixture
def anna(world):
    return world.user()


@pytest.fixture
def owner(live, agency):
    return live(agency.owner, agency)


def twenty(send, *arguments, **options):
    return at_once(*[partial(send, *arguments, **options)] * 20)


def outcomes(responses):
    return Counter(r.status_code if r.status_code < 300 else problem(r)[1] for r in responses)


def history(world, invitation_id):
    return [event.payload["status"] for event in world.events(invitation_id)]


def is_member(world, person):
    return bool(world.api(person).get("/me").json["memberships"])


def test_twenty_identical_invites_make_one_invitation(world, owner, anna):
    responses = twenty(owner.invite, anna.phone)

    assert outcomes(responses) == {201: 1, "IDENTITY_INVITATION_DUPLICATE": 19}
    (invitation_id,) = {response.json["invitationId"] for response in responses}
    assert world.count("company_invitations") == world.count("idempotency_records") == 1
    assert history(world, invitation_id) == ["Pending"]


def test_twenty_invites_with_one_key_get_one_answer(world, owner, anna):
    responses = twenty(owner.invite, anna.phone, key=uuid4())

    assert outcomes(responses) == {201: 20}
    assert len({response.data for response in responses}) == 1
    assert world.count("company_invitations") == 1
    assert history(world, responses[0].json["invitationId"]) == ["Pending"]


def test_twenty_invites_over_an_overdue_one_expire_it_once(world, agency, owner, anna):
    old_id = world.ended_invitation(agency, anna, "Overdue")

    assert outcomes(twenty(owner.invite, anna.phone)) == {
        201: 1,
        "IDENTITY_INVITATION_DUPLICATE": 19,
    }
    assert history(world, old_id) == ["Pending", "Expired"]


def test_twenty_accepts_make_one_membership_and_one_event_of_each_kind(world, agency, live, anna):
    invitation_id = world.invite(agency, anna.phone)
    earlier = len(world.events())

    assert outcomes(twenty(live(anna).accept, invitation_id)) == {200: 1, INVALID_STATUS: 19}
    assert world.count("agent_memberships") == world.count("role_assignments") == 2  # and the owner
    assert history(world, invitation_id) == ["Pending", "Accepted"]
    each_once = ["user", "company-invitation", "agent-membership", "user-access", "member"]
    assert kinds(world.events()[earlier:]) == each_once


def test_accepting_several_roles_at_once_makes_one_membership(world, agency, live, anna):
    ids = [world.invite(agency, anna.phone, targetRoleId=world.role(agency)) for _ in range(5)]

    responses = at_once(*(partial(live(anna).accept, id_) for id_ in ids))

    assert outcomes(responses) == {200: 5}
    assert len({response.json["membershipId"] for response in responses}) == 1
    events = world.events(anna.id)
    assert kinds(events) == ["user"] * 2 + ["user-access"] * 5  # made, and then made an agent
    access = [event.payload for event in events[2:]]
    assert [(a["version"], len(a["roleIds"])) for a in access] == [(n, n) for n in range(1, 6)]


@pytest.mark.slow
@pytest.mark.parametrize("rival", ["revoke", "decline"])
def test_accept_against_revoke_or_decline_has_one_winner(world, agency, live, owner, rival):
    for _ in range(10):
        person = world.user()
        invitation_id, invitee = world.invite(agency, person.phone), live(person)
        other = owner.revoke if rival == "revoke" else invitee.decline

        responses = at_once(partial(invitee.accept, invitation_id), partial(other, invitation_id))

        assert outcomes(responses) == {200: 1, INVALID_STATUS: 1}
        (won,) = [r.json["status"] for r in responses if r.status_code == 200]
        assert history(world, invitation_id) == ["Pending", won]
        assert is_member(world, person) == (won == "Accepted")


def test_an_accept_under_way_wins_against_expiry(world, agency, anna, travel):
    invitation_id = world.invite(agency, anna.phone)

    with world.transaction():
        accept(anna.id, invitation_id)
        travel(days=15)
        world.work()
    world.work()

    assert history(world, invitation_id) == ["Pending", "Accepted"]
    assert is_member(world, anna)


def test_an_expiry_under_way_wins_against_accept(world, agency, live, anna):
    invitation_id = world.invite(agency, anna.phone)

    def expire_on_a_worker_whose_clock_is_ahead():
        with clock.set_back(timedelta(days=-15)):
            expire_next_batch()

    _, response = overlapping(
        world, expire_on_a_worker_whose_clock_is_ahead, partial(live(anna).accept, invitation_id)
    )

    assert problem(response) == (410, "IDENTITY_INVITATION_EXPIRED")
    assert history(world, invitation_id) == ["Pending", "Expired"]
    assert not is_member(world, anna)


def test_an_invite_cannot_commit_after_its_sender_lost_the_right(world, agency, live, anna):
    manager = live(world.member(agency, agency.manager_role_id), agency)

    _, response = overlapping(
        world,
        partial(archive_role_as_operator, agency.manager_role_id),
        partial(manager.invite, anna.phone),
    )

    assert problem(response) == (403, "FORBIDDEN")
    assert world.count("company_invitations") == 1  # the manager's own


def test_an_accept_cannot_commit_after_a_suspension(world, agency, live, anna):
    invitation_id = world.invite(agency, anna.phone)

    _, response = overlapping(
        world,
        partial(set_company_status, agency.id, CompanyStatus.SUSPENDED, None),
        partial(live(anna).accept, invitation_id),
    )

    assert problem(response) == (409, "IDENTITY_COMPANY_SUSPENDED")
    assert history(world, invitation_id) == ["Pending"]


def test_twenty_simultaneous_wrong_codes_count_against_the_limit(world, live, anna):
    live().post("/auth/codes", {"phoneNumber": anna.phone})
    code = world.last_code(anna.phone)
    wrong = f"{(int(code) + 1) % 10**6:06}"

    responses = twenty(live().post, "/auth/tokens", {"phoneNumber": anna.phone, "code": wrong})

    assert outcomes(responses) == {"IDENTITY_CODE_INVALID": 10, "RATE_LIMITED": 10}
    assert world.rows("SELECT wrong_guesses FROM identity.sign_in_codes") == [(5,)]
    right = live().post("/auth/tokens", {"phoneNumber": anna.phone, "code": code})
    assert problem(right) == (429, "RATE_LIMITED")


@pytest.mark.slow
def test_twenty_simultaneous_requests_send_one_code_that_works_once(world, live, anna):
    asked = twenty(live().post, "/auth/codes", {"phoneNumber": anna.phone})
    assert outcomes(asked) == {202: 1, "RATE_LIMITED": 19}
    assert len(world.sms(anna.phone)) == 1

    proof = {"phoneNumber": anna.phone, "code": world.last_code(anna.phone)}
    assert outcomes(twenty(live().post, "/auth/tokens", proof)) == {
        200: 1,
        "IDENTITY_CODE_INVALID": 10,
        "RATE_LIMITED": 9,
    }
