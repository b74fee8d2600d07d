"""The rules that the portal adds to the invariants. Rule 8 is in api/test_idempotency.py."""

import pytest

from portal.companies.models import Permission
from tests.support.api import INVITATIONS, problem
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import remove


@pytest.fixture
def anna(world):
    return world.user(name="Анна Иванова")


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def roles_of(world, person):
    (membership,) = world.api(person).get("/me").json["memberships"]
    return membership["roleIds"]


def test_rule_1_an_overdue_invitation_reads_as_expired_everywhere(world, agency, anna, api):
    invitation_id = world.ended_invitation(agency, anna, "Overdue")

    assert api.get(f"{INVITATIONS}/{invitation_id}").json["status"] == "Expired"
    assert [i["status"] for i in api.get(INVITATIONS, status="Expired").json["items"]] == [
        "Expired"
    ]
    assert api.get(INVITATIONS, status="Pending").json["items"] == []
    assert world.api(anna).get("/me/agent-invitations").json["items"] == []
    assert world.invitation(invitation_id).status == "Pending"


def test_rule_1_inviting_again_expires_the_overdue_one_with_its_event(world, agency, anna, api):
    old_id = world.ended_invitation(agency, anna, "Overdue")
    response = api.invite(anna.phone)

    assert response.status_code == 201
    assert world.invitation(old_id).status == "Expired"
    assert [(e.payload["id"], e.payload["status"]) for e in world.events()[-2:]] == [
        (str(old_id), "Expired"),
        (response.json["invitationId"], "Pending"),
    ]


def test_rule_1_an_overdue_invitation_cannot_be_revoked(world, agency, anna, api):
    invitation_id = world.ended_invitation(agency, anna, "Overdue")
    with world.unchanged():
        assert problem(api.revoke(invitation_id)) == (409, "IDENTITY_INVITATION_INVALID_STATUS")


def test_rule_2_nobody_invites_to_a_permission_they_lack(world, agency, api):
    manager = world.api(world.member(agency, agency.manager_role_id), agency)
    higher = world.role(agency, Permission.MANAGE_USERS, Permission.MANAGE_ROLES)
    phone = world.phone()

    with world.unchanged():
        assert problem(manager.invite(phone, targetRoleId=higher)) == (403, "FORBIDDEN")
    assert manager.invite(phone, targetRoleId=agency.manager_role_id).status_code == 201
    assert api.invite(phone, targetRoleId=higher).status_code == 201


def test_rule_2_permissions_in_another_company_do_not_count(world, agency):
    owner_elsewhere = world.company().owner
    world.member(agency, agency.manager_role_id, person=owner_elsewhere)
    higher = world.role(agency, Permission.MANAGE_ROLES)

    with world.unchanged():
        response = world.api(owner_elsewhere, agency).invite(world.phone(), targetRoleId=higher)
    assert problem(response) == (403, "FORBIDDEN")


def test_rule_3_a_company_suspended_since_cannot_be_joined_but_can_be_declined(world, agency, anna):
    invitation_id = world.invite(agency, anna.phone)
    world.suspend(agency)

    with world.unchanged():
        assert problem(world.api(anna).accept(invitation_id)) == (409, "IDENTITY_COMPANY_SUSPENDED")
    assert world.api(anna).decline(invitation_id).status_code == 200


def test_rule_4_a_current_member_gains_the_role_and_loses_nothing(world, agency, api):
    invitation_id = api.invite(agency.owner.phone).json["invitationId"]

    assert api.accept(invitation_id).status_code == 200
    assert set(roles_of(world, agency.owner)) == {str(OWNER_ROLE_ID), str(AGENT_ROLE_ID)}
    assert world.count("agent_memberships") == 1


def test_rule_4_a_role_already_held_is_not_assigned_twice(world, agency, anna):
    world.member(agency, person=anna)
    invitation_id = world.invite(agency, anna.phone)

    assert world.api(anna).accept(invitation_id).status_code == 200
    assert roles_of(world, anna) == [str(AGENT_ROLE_ID)]


def test_rule_4_a_returning_member_gets_the_new_role_only(world, agency, anna):
    world.member(agency, agency.manager_role_id, person=anna)
    assert remove(world.owner_api(agency), anna).status_code == 204
    ((membership_id,),) = world.rows(
        "SELECT id FROM identity.agent_memberships WHERE user_id = :id", id=anna.id
    )
    invitation_id = world.invite(agency, anna.phone)

    assert world.api(anna).accept(invitation_id).json["membershipId"] == str(membership_id)
    assert roles_of(world, anna) == [str(AGENT_ROLE_ID)]
    payloads = [event.payload for event in world.events(membership_id)]
    *_, reopened = (payload for payload in payloads if "invitationId" in payload)
    assert (reopened["status"], reopened["invitationId"]) == ("Active", str(invitation_id))
    assert reopened["version"] == 3


def test_rule_7_a_phone_with_an_account_looks_like_one_without(world, anna, api):
    world.member(world.company(), person=anna)
    own = {"invitationId", "phoneNumber", "link", "createdAt", "expiresAt"}

    def seen_by_the_company(phone):
        invitation_id = api.invite(phone).json["invitationId"]
        world.work()
        document = api.get(f"{INVITATIONS}/{invitation_id}").json
        return {name: value for name, value in document.items() if name not in own}

    assert seen_by_the_company(anna.phone) == seen_by_the_company(world.phone())


def test_rule_7_search_finds_an_accounts_name_only_after_accept(world, agency, anna, api):
    invitation_id = world.invite(agency, anna.phone)
    assert api.get(INVITATIONS, q="Иванова").json["items"] == []

    world.api(anna).accept(invitation_id)
    assert len(api.get(INVITATIONS, q="Иванова").json["items"]) == 1


def test_rule_7_the_companys_name_for_a_person_never_reaches_the_account(world, agency, anna):
    invitation_id = world.invite(agency, anna.phone, inviteeName="Аня с выставки")

    assert world.api(anna).accept(invitation_id).status_code == 200
    assert world.api(anna).get("/me").json["name"] == "Анна Иванова"
