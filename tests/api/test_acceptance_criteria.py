"""The ten acceptance criteria of POST /companies/my/agent-invitations."""

from datetime import datetime, timedelta
from uuid import uuid4

import pytest

from portal.companies.access import Actor
from portal.core import clock
from portal.invitations.inviting.creating import invite
from tests.support.api import INVITATIONS, problem
from tests.support.logs import captured_logs
from tests.support.races import overlapping
from tests.support.system_roles import AGENT_ROLE_ID

PHONE = "+79123456789"


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def test_ac01_a_phone_alone_invites_an_agent_for_14_days_and_publishes_it(world, agency, api):
    before = clock.now()
    response = api.invite(PHONE)

    assert response.status_code == 201
    row = world.invitation(response.json["invitationId"])
    expires_at = response.json["expiresAt"]
    assert response.json == {
        "invitationId": str(row.id),
        "status": "Pending",
        "expiresAt": expires_at,
    }
    assert response.location == f"/api/v1{INVITATIONS}/{row.id}"
    assert expires_at.endswith("Z")
    assert datetime.fromisoformat(expires_at) == row.expires_at == row.created_at + timedelta(14)
    assert before <= row.created_at <= clock.now()
    assert row.invited_by_user_id == row.created_by_user_id == agency.owner.id
    (event,) = world.events(row.id)
    assert event.type == "pin.identity.company-invitation-changed.v1"
    assert event.payload == {
        "id": str(row.id),
        "companyId": str(agency.id),
        "phoneNumber": PHONE,
        "targetRoleId": str(AGENT_ROLE_ID),
        "status": "Pending",
        "invitedByUserId": str(agency.owner.id),
        "acceptedByUserId": None,
        "expiresAt": expires_at,
        "version": 1,
    }


def test_ac02_an_internal_role_of_this_company_can_be_the_target(world, agency, api):
    role_id = world.role(agency)
    response = api.invite(PHONE, targetRoleId=role_id)

    assert response.status_code == 201
    assert world.invitation(response.json["invitationId"]).target_role_id == role_id


def test_ac03_a_local_phone_is_stored_as_e164_and_logged_masked(world, api):
    with captured_logs() as logs:
        response = api.invite("8 (912) 555-12-34")

    assert world.invitation(response.json["invitationId"]).phone_number == "+79125551234"
    assert '"+7***1234"' in logs.getvalue()
    assert "9125551234" not in logs.getvalue()
    assert "555-12-34" not in logs.getvalue()


def test_ac04_a_second_pending_invitation_is_a_duplicate(world, api):
    first = api.invite(PHONE)
    with world.unchanged():
        second = api.invite("8 912 345 67 89")

    assert problem(second) == (409, "IDENTITY_INVITATION_DUPLICATE")
    assert second.json["invitationId"] == first.json["invitationId"]


@pytest.mark.parametrize("company_type", ["Developer", "Pin"])
def test_ac05_a_developer_or_pin_cannot_invite(world, company_type):
    api = world.owner_api(world.company(type=company_type))
    with world.unchanged():
        assert problem(api.invite(PHONE)) == (400, "IDENTITY_USER_TYPE_COMPANY_MISMATCH")


def test_ac06_a_platform_role_is_forbidden(world, api):
    role_id = world.role(None)
    with world.unchanged():
        response = api.invite(PHONE, targetRoleId=role_id)
    assert problem(response) == (403, "IDENTITY_ASSIGNMENT_PLATFORM_SCOPE_FORBIDDEN")


def test_ac07_a_role_of_another_company_is_a_mismatch(world, api):
    role_id = world.role(world.company())
    with world.unchanged():
        response = api.invite(PHONE, targetRoleId=role_id)
    assert problem(response) == (409, "IDENTITY_ASSIGNMENT_COMPANY_MISMATCH")


def test_ac08_the_same_key_returns_the_same_invitation(world, api):
    key = uuid4()
    first = api.invite(PHONE, key=key)
    with world.unchanged():
        again = api.invite(PHONE, key=key)

    assert (again.status_code, again.data, again.location) == (201, first.data, first.location)


def test_ac09_a_phone_without_an_account_is_invited_and_gets_none(world, api):
    users = world.rows("SELECT * FROM identity.users")

    assert api.invite(PHONE).status_code == 201
    assert world.rows("SELECT * FROM identity.users") == users


def test_ac10_of_two_parallel_invites_the_unique_index_refuses_the_second(world, agency, api):
    actor = Actor(agency.owner.id, agency.id)
    first, second = overlapping(
        world,
        lambda: invite(actor, {"phoneNumber": PHONE}, str(uuid4())),
        lambda: api.invite(PHONE),
    )

    assert problem(second) == (409, "IDENTITY_INVITATION_DUPLICATE")
    assert second.json["invitationId"] == str(first.invitation_id)
    assert world.count("company_invitations") == world.count("idempotency_records") == 1
