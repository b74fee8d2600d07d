"""INV-CI1 to INV-CI7."""

from uuid import uuid4

import pytest

from portal.core import clock
from tests.support.api import problem
from tests.support.system_roles import OWNER_ROLE_ID

INVALID_STATUS = (409, "IDENTITY_INVITATION_INVALID_STATUS")
PHONE_MISMATCH = (403, "IDENTITY_INVITATION_PHONE_MISMATCH")
EXPIRED = (410, "IDENTITY_INVITATION_EXPIRED")
ENDINGS = ["Accepted", "Declined", "Revoked", "Expired"]


@pytest.fixture
def anna(world):
    return world.user()


@pytest.fixture
def invitation_id(world, agency, anna):
    return world.invite(agency, anna.phone)


@pytest.mark.parametrize("status", ENDINGS)
def test_inv_ci1_an_ended_invitation_never_changes(world, agency, anna, status):
    invitation_id = world.ended_invitation(agency, anna, status)
    answer = EXPIRED if status == "Expired" else INVALID_STATUS
    world.work()

    with world.unchanged():
        assert problem(world.api(anna).accept(invitation_id)) == answer
        assert problem(world.api(anna).decline(invitation_id)) == answer
        assert problem(world.owner_api(agency).revoke(invitation_id)) == INVALID_STATUS
        world.work()
    assert world.invitation(invitation_id).status == status


@pytest.mark.parametrize("answer", ["accept", "decline"])
def test_inv_ci2_only_the_invited_phone_answers(world, agency, invitation_id, answer):
    for api in world.api(world.user()), world.owner_api(agency):
        with world.unchanged():
            assert problem(getattr(api, answer)(invitation_id)) == PHONE_MISMATCH


def test_inv_ci2_it_is_the_current_phone_that_counts(world, anna, invitation_id):
    world.change_phone(anna, world.phone())
    with world.unchanged():
        assert problem(world.api(anna).accept(invitation_id)) == PHONE_MISMATCH

    heir = world.user()
    world.change_phone(heir, anna.phone)
    assert world.api(heir).accept(invitation_id).status_code == 200


@pytest.mark.usefixtures("invitation_id")
def test_inv_ci3_one_pending_per_company_phone_and_role(world, agency, anna):
    colleague = world.api(world.member(agency, agency.manager_role_id), agency)
    with world.unchanged():
        assert problem(colleague.invite(anna.phone)) == (409, "IDENTITY_INVITATION_DUPLICATE")

    assert colleague.invite(world.phone()).status_code == 201
    assert colleague.invite(anna.phone, targetRoleId=agency.manager_role_id).status_code == 201
    assert world.owner_api(world.company()).invite(anna.phone).status_code == 201


@pytest.mark.parametrize("status", ENDINGS)
def test_inv_ci3_an_ended_invitation_is_not_in_the_way(world, agency, anna, status):
    world.ended_invitation(agency, anna, status)
    assert world.owner_api(agency).invite(anna.phone).status_code == 201


@pytest.mark.parametrize("answer", ["accept", "decline"])
def test_inv_ci4_answers_end_at_expires_at_without_the_job(
    world, anna, invitation_id, answer, monkeypatch
):
    send = getattr(world.api(anna), answer)
    expires_at = world.invitation(invitation_id).expires_at

    monkeypatch.setattr(clock, "now", lambda: expires_at)
    with world.unchanged():
        assert problem(send(invitation_id)) == EXPIRED

    monkeypatch.setattr(clock, "now", lambda: expires_at - expires_at.resolution)
    assert send(invitation_id).status_code == 200


def test_inv_ci5_nobody_outside_the_companys_managers_revokes(world, agency, anna, invitation_id):
    rival = world.company()
    callers = [
        world.api(world.member(agency), agency),
        world.api(anna, agency),
        world.api(rival.owner, agency),
        world.owner_api(rival),
        world.api(agency.owner),
    ]
    with world.unchanged():
        assert {problem(api.revoke(invitation_id)) for api in callers} == {(403, "FORBIDDEN")}


def test_inv_ci5_any_manager_of_the_company_revokes(world, agency, invitation_id):
    manager = world.member(agency, agency.manager_role_id)
    response = world.api(manager, agency).revoke(invitation_id)

    assert response.status_code == 200
    assert response.json == {"invitationId": str(invitation_id), "status": "Revoked"}
    row = world.invitation(invitation_id)
    assert (row.status, row.version, row.updated_by_user_id) == ("Revoked", 2, manager.id)
    assert row.revoked_at is not None
    assert [e.payload["status"] for e in world.events(invitation_id)] == ["Pending", "Revoked"]


@pytest.mark.parametrize("company_type", ["Agency", "Broker", "Partner"])
def test_inv_ci6_an_agency_broker_or_partner_invites_while_active(world, company_type):
    company = world.company(type=company_type)
    api = world.owner_api(company)
    assert api.invite(world.phone()).status_code == 201

    world.suspend(company)
    with world.unchanged():
        assert problem(api.invite(world.phone())) == (409, "IDENTITY_COMPANY_SUSPENDED")


def test_inv_ci7_the_role_is_checked_at_invite(world, agency):
    archived = world.role(agency)
    world.archive_role_only(archived)
    refusals = {
        uuid4(): (400, "IDENTITY_ROLE_NOT_FOUND"),
        archived: (400, "IDENTITY_ROLE_NOT_FOUND"),
        OWNER_ROLE_ID: (403, "IDENTITY_ASSIGNMENT_PLATFORM_SCOPE_FORBIDDEN"),
        world.role(None): (403, "IDENTITY_ASSIGNMENT_PLATFORM_SCOPE_FORBIDDEN"),
        world.role(world.company()): (409, "IDENTITY_ASSIGNMENT_COMPANY_MISMATCH"),
    }
    api = world.owner_api(agency)
    with world.unchanged():
        for role_id, refusal in refusals.items():
            assert problem(api.invite(world.phone(), targetRoleId=role_id)) == refusal


def test_inv_ci7_the_role_is_checked_again_at_accept(world, agency, anna):
    role_id = world.role(agency)
    invitation_id = world.invite(agency, anna.phone, targetRoleId=role_id)
    world.archive_role_only(role_id)

    with world.unchanged():
        assert problem(world.api(anna).accept(invitation_id)) == (400, "IDENTITY_ROLE_NOT_FOUND")
