"""What goes with a membership, a permission or a role."""

import pytest

from tests.support.api import INVITATIONS, problem
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import (
    HIRING,
    MEMBERS,
    archive_role,
    edit_role,
    kinds,
    leave,
    new_events,
    remove,
    roles_held,
    set_roles,
    statuses,
)


def test_rule_5_removal_ends_the_roles_and_says_so(world, agency, owner, deputy):
    api = world.api(deputy, agency)
    with new_events(world) as events:
        assert remove(owner, deputy).status_code == 204

    assert problem(api.get(INVITATIONS)) == (403, "FORBIDDEN")
    assert api.get("/me").json["memberships"] == []
    assert kinds(events) == ["agent-membership", "user-access", "member"]
    assert {event.actor_id for event in events} == {agency.owner.id}
    membership, access, _ = (event.payload for event in events)
    assert (membership["status"], membership["version"]) == ("Ended", 2)
    assert access == {
        "userId": str(deputy.id),
        "companyId": str(agency.id),
        "roleIds": [],
        "permissions": [],
        "version": 2,
    }


def test_rule_5_a_member_with_no_role_ends_with_the_same_events(world, owner, deputy):
    set_roles(owner, deputy)
    with new_events(world) as events:
        remove(owner, deputy)
    assert kinds(events) == ["agent-membership", "user-access", "member"]


@pytest.mark.parametrize("how", ["removed", "left"])
def test_rule_5_an_ending_revokes_invitations_to_and_from_them(world, agency, owner, deputy, how):
    to_them, from_them = world.invite(agency, deputy.phone), world.invite(agency, by=deputy)
    unrelated = world.invite(agency)
    with new_events(world) as events:
        ended = remove(owner, deputy) if how == "removed" else leave(world.api(deputy), agency)

    assert ended.status_code == 204
    assert statuses(world, to_them, from_them, unrelated) == ["Revoked", "Revoked", "Pending"]
    assert kinds(events) == [
        "agent-membership",
        "user-access",
        "member",
        *["company-invitation"] * 2,
    ]
    assert {event.subject_id for event in events[3:]} == {to_them, from_them}


def test_rule_5_an_ending_leaves_other_companies_alone(world, owner, deputy):
    other = world.company()
    world.member(other, other.manager_role_id, person=deputy)
    theirs = [world.invite(other, deputy.phone), world.invite(other, by=deputy)]
    assert remove(owner, deputy).status_code == 204
    assert statuses(world, *theirs) == ["Pending", "Pending"]
    assert roles_held(world, other, deputy) == {other.manager_role_id}


@pytest.mark.parametrize(
    "options",
    [
        {"query_string": {"keepSentInvitations": "true"}},
        {"json": {"keepSentInvitations": True}},
        {"query_string": {"keepSentInvitations": "true"}, "json": {}},
    ],
)
def test_rule_5_sent_invitations_may_be_kept_unless_they_grant_what_was_lost(
    world, agency, owner, deputy, options
):
    as_agent = world.invite(agency, by=deputy)
    as_manager = world.invite(agency, by=deputy, targetRoleId=agency.manager_role_id)
    to_them = world.invite(agency, deputy.phone, by=deputy)
    assert owner.call("DELETE", f"{MEMBERS}/{deputy.id}", **options).status_code == 204
    assert statuses(world, as_agent, as_manager, to_them) == ["Pending", "Revoked", "Revoked"]


def test_rule_5_an_overdue_invitation_is_left_to_expire(world, agency, owner, deputy):
    overdue = world.ended_invitation(agency, deputy, "Overdue")
    assert remove(owner, deputy).status_code == 204
    assert owner.get(f"{INVITATIONS}/{overdue}").json["status"] == "Expired"


@pytest.mark.parametrize("how", ["roles set", "role edited", "role archived"])
def test_rule_5_a_demoted_deputy_cannot_come_back_by_an_earlier_invitation(
    world, agency, owner, deputy, how
):
    spare, accomplice = world.role(agency, HIRING, name="Рекрутер"), world.user()
    from_owner = world.invite(agency, deputy.phone, targetRoleId=spare)
    to_accomplice = world.invite(agency, accomplice.phone, by=deputy, targetRoleId=spare)
    to_self = world.invite(agency, deputy.phone, by=deputy, targetRoleId=agency.manager_role_id)
    harmless = [world.invite(agency, by=deputy), world.invite(agency, targetRoleId=spare)]

    if how == "roles set":
        set_roles(owner, deputy, AGENT_ROLE_ID)
    elif how == "role edited":
        edit_role(owner, agency.manager_role_id)
    else:
        archive_role(owner, agency.manager_role_id)

    api = world.api(deputy, agency)
    with world.unchanged():
        for late in (api.accept(from_owner), world.api(accomplice).accept(to_accomplice)):
            assert problem(late) == (409, "IDENTITY_INVITATION_INVALID_STATUS")
    api.accept(to_self)  # an edited role may still be accepted, and grants nothing
    assert problem(api.get(INVITATIONS)) == (403, "FORBIDDEN")
    assert statuses(world, *harmless) == ["Pending", "Pending"]


def test_rule_5_a_permission_still_held_through_another_role_is_not_lost(
    world, agency, owner, deputy, admin_role_id
):
    sent = world.invite(agency, by=deputy, targetRoleId=agency.manager_role_id)
    assert set_roles(owner, deputy, admin_role_id).status_code == 200
    assert statuses(world, sent) == ["Pending"]


def test_rule_5_archiving_ends_assignments_and_revokes_invitations(world, agency, owner):
    role_id = world.role(agency)
    holders = [world.member(agency, role_id) for _ in range(2)]
    to_the_role, to_another = world.invite(agency, targetRoleId=role_id), world.invite(agency)
    with new_events(world) as events:
        assert archive_role(owner, role_id).status_code == 204

    assert statuses(world, to_the_role, to_another) == ["Revoked", "Pending"]
    assert kinds(events) == ["role", *["user-access"] * 2, *["member"] * 2, "company-invitation"]
    for holder in holders:
        memberships = world.api(holder).get("/me").json["memberships"]
        assert memberships == [
            {"companyId": str(agency.id), "roleIds": [], "permissions": [], "paused": False}
        ]
