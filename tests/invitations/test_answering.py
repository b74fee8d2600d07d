from uuid import uuid4

import pytest

from portal.companies.members import admitting
from tests.support.api import INVITATIONS, problem
from tests.support.integrations import ACCESS_CHANGED, USER_CHANGED


@pytest.fixture
def anna(world):
    return world.user()


@pytest.fixture
def invitation_id(world, agency, anna):
    return world.invite(agency, anna.phone, targetRoleId=agency.manager_role_id)


def test_accepting_makes_an_agent_and_a_member_with_the_target_role_only(
    world, agency, anna, invitation_id
):
    api = world.api(anna, agency)
    assert api.get("/me").json["type"] == "Investor"
    assert api.get(INVITATIONS).status_code == 403

    response = api.accept(invitation_id)

    (membership,) = world.rows(
        "SELECT * FROM identity.agent_memberships WHERE user_id = :id", id=anna.id
    )
    assert response.status_code == 200
    assert response.json == {
        "invitationId": str(invitation_id),
        "status": "Accepted",
        "companyId": str(agency.id),
        "membershipId": str(membership.id),
    }
    assert (membership.status, membership.invitation_id) == ("Active", invitation_id)
    row = world.invitation(invitation_id)
    assert (row.status, row.version) == ("Accepted", 2)
    assert row.accepted_by_user_id == row.updated_by_user_id == anna.id
    assert row.created_at < row.accepted_at <= row.updated_at
    me = api.get("/me").json
    assert me["type"] == "Agent"
    assert me["memberships"] == [
        {
            "companyId": str(agency.id),
            "roleIds": [str(agency.manager_role_id)],
            "permissions": ["identity.users.manage"],
            "paused": False,
        }
    ]
    assert api.get(INVITATIONS).status_code == 200


def test_accepting_records_the_invitation_membership_and_access_events(
    world, agency, anna, invitation_id
):
    earlier = world.events()
    membership_id = world.api(anna).accept(invitation_id).json["membershipId"]

    of_the_account, *events = world.events()[len(earlier) :]
    assert (of_the_account.type, of_the_account.subject_id) == (USER_CHANGED, anna.id)
    assert (of_the_account.payload["type"], of_the_account.payload["version"]) == ("Agent", 2)
    assert [(event.type, str(event.subject_id)) for event in events] == [
        ("pin.identity.company-invitation-changed.v1", str(invitation_id)),
        ("pin.identity.agent-membership-changed.v1", membership_id),
        ("pin.identity.user-access-changed.v1", str(anna.id)),
        ("pin.identity.member-changed.v1", membership_id),
    ]
    assert [event.payload for event in events[:3]] == [
        {
            "id": str(invitation_id),
            "companyId": str(agency.id),
            "phoneNumber": anna.phone,
            "targetRoleId": str(agency.manager_role_id),
            "status": "Accepted",
            "invitedByUserId": str(agency.owner.id),
            "acceptedByUserId": str(anna.id),
            "expiresAt": earlier[-1].payload["expiresAt"],
            "version": 2,
        },
        {
            "id": membership_id,
            "companyId": str(agency.id),
            "userId": str(anna.id),
            "status": "Active",
            "invitationId": str(invitation_id),
            "version": 1,
        },
        {
            "userId": str(anna.id),
            "companyId": str(agency.id),
            "roleIds": [str(agency.manager_role_id)],
            "permissions": ["identity.users.manage"],
            "version": 1,
        },
    ]
    assert {(event.actor_id, event.company_id) for event in events} == {(anna.id, agency.id)}


def test_access_events_count_per_user_and_tell_of_one_company_each(world, agency, anna):
    world.member(agency, agency.manager_role_id, person=anna)
    world.member(world.company(), person=anna)

    events = world.events(anna.id)
    assert [e.type for e in events] == [USER_CHANGED] * 2 + [ACCESS_CHANGED] * 2
    assert [(e.payload["version"], e.payload["permissions"]) for e in events[2:]] == [
        (1, ["identity.users.manage"]),
        (2, []),
    ]


@pytest.mark.slow
def test_a_failure_at_the_last_step_of_accept_leaves_nothing(
    world, anna, invitation_id, monkeypatch
):
    monkeypatch.setattr(admitting, "record_access", lambda *_, **__: 1 / 0)
    with world.unchanged():
        assert problem(world.api(anna).accept(invitation_id, key=str(uuid4()))) == (
            500,
            "INTERNAL_ERROR",
        )


def test_declining_ends_the_invitation_and_grants_nothing(world, anna, invitation_id):
    api, earlier = world.api(anna), world.events()
    response = api.decline(invitation_id)

    assert response.status_code == 200
    assert response.json == {"invitationId": str(invitation_id), "status": "Declined"}
    row = world.invitation(invitation_id)
    assert (row.status, row.updated_by_user_id) == ("Declined", anna.id)
    assert row.declined_at is not None
    (event,) = world.events()[len(earlier) :]
    assert event.payload == earlier[-1].payload | {"status": "Declined", "version": 2}
    me = api.get("/me").json
    assert (me["type"], me["memberships"]) == ("Investor", [])
