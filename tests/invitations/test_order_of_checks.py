"""Each request is wrong in several ways, and the earliest check answers."""

from uuid import uuid4

import pytest

from tests.support.api import INVITATIONS, problem


@pytest.fixture
def anna(world):
    return world.user()


@pytest.fixture
def role_id(world, agency):
    return world.role(agency)


@pytest.fixture
def invitation_id(world, agency, anna, role_id):
    """Into a role that has been archived since."""
    invitation_id = world.invite(agency, anna.phone, targetRoleId=role_id)
    world.archive_role_only(role_id)
    return invitation_id


@pytest.fixture
def refusal(world):
    def code_of(send, *arguments, **options):
        with world.unchanged():
            return problem(send(*arguments, **options))[1]

    return code_of


def test_invite_checks_permission_before_input(world, agency, refusal):
    agent = world.api(world.member(agency), agency)
    assert refusal(agent.post, INVITATIONS, data="{") == "FORBIDDEN"


def test_invite_replays_before_it_looks_at_the_company(world, agency, anna):
    api, key = world.owner_api(agency), uuid4()
    first = api.invite(anna.phone, key=key)
    world.suspend(agency)

    again = api.invite(anna.phone, key=key)
    assert (again.status_code, again.data) == (201, first.data)


@pytest.mark.usefixtures("invitation_id")
def test_invite_checks_input_then_company_then_role_then_duplicate(
    world, agency, anna, role_id, refusal
):
    def invite(**fields):
        return world.owner_api(agency).invite(anna.phone, targetRoleId=role_id, **fields)

    assert refusal(invite) == "IDENTITY_ROLE_NOT_FOUND"
    world.suspend(agency)
    assert refusal(invite) == "IDENTITY_COMPANY_SUSPENDED"
    assert refusal(invite, expiresInDays=0) == "ValidationError"


@pytest.mark.parametrize("unknown_id", ["00000000-0000-4000-8000-000000000000", "no-uuid"])
def test_an_unknown_invitation_is_not_found(world, agency, refusal, unknown_id):
    api = world.owner_api(agency)
    for send in api.accept, api.decline, api.revoke:
        assert refusal(send, unknown_id) == "IDENTITY_INVITATION_NOT_FOUND"


def test_accept_checks_phone_then_expiry_then_company_then_role(
    world, agency, anna, invitation_id, refusal, travel
):
    assert refusal(world.api(anna).accept, invitation_id) == "IDENTITY_ROLE_NOT_FOUND"
    world.suspend(agency)
    assert refusal(world.api(anna).accept, invitation_id) == "IDENTITY_COMPANY_SUSPENDED"
    travel(days=15)
    assert refusal(world.api(anna).accept, invitation_id) == "IDENTITY_INVITATION_EXPIRED"
    stranger = world.api(world.user())
    assert refusal(stranger.accept, invitation_id) == "IDENTITY_INVITATION_PHONE_MISMATCH"


def test_accept_checks_phone_then_status_before_expiry_and_company(world, agency, anna, refusal):
    invitation_id = world.ended_invitation(agency, anna, "Revoked")
    world.suspend(agency)
    stranger = world.api(world.user())

    assert refusal(world.api(anna).accept, invitation_id) == "IDENTITY_INVITATION_INVALID_STATUS"
    assert refusal(stranger.accept, invitation_id) == "IDENTITY_INVITATION_PHONE_MISMATCH"
