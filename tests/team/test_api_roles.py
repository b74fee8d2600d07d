import pytest

from tests.support.api import problem
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import (
    HIRING,
    INTEGRATIONS,
    MEMBERS,
    ROLES,
    archive_role,
    edit_role,
    kinds,
    new_events,
)


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def test_the_list_holds_system_roles_and_the_companys_active_ones(world, agency, api):
    world.role(None), world.role(world.company())
    archive_role(api, world.role(agency))
    roles = api.get(ROLES).json["items"]
    assert [role["name"] for role in roles] == ["Агент", "Владелец", "Менеджер"]
    assert [role["code"] for role in roles[:2]] == ["agent", "agency-owner"]


def test_a_new_role_is_listed_recorded_and_can_be_invited_to(world, api):
    with new_events(world) as events:
        response = api.post(ROLES, {"name": " Рекрутер ", "permissions": [HIRING, HIRING]})
    role = response.json
    assert (response.status_code, role["name"], role["permissions"]) == (201, "Рекрутер", [HIRING])
    assert role in api.get(ROLES).json["items"]
    assert kinds(events) == ["role"]
    assert api.invite(world.phone(), targetRoleId=role["roleId"]).status_code == 201


def test_a_bad_role_lists_every_fault(world, api):
    with world.unchanged():
        response = api.post(ROLES, {"name": " ", "permissions": ["everything"]})
    assert problem(response) == (400, "ValidationError")
    assert {error["field"] for error in response.json["errors"]} == {"name", "permissions.0"}


def test_an_edit_reaches_each_holder_at_once_with_an_event(world, agency, api):
    role_id = world.role(agency, INTEGRATIONS)
    holders = [world.member(agency, role_id) for _ in range(2)]
    with new_events(world) as events:
        assert edit_role(api, role_id, HIRING).json["permissions"] == [HIRING]
    assert kinds(events) == ["role", "user-access", "user-access", "member", "member"]
    assert {e.subject_id: e.payload["permissions"] for e in events[1:3]} == {
        holder.id: [HIRING] for holder in holders
    }
    assert world.api(holders[0], agency).get(MEMBERS).status_code == 200


def test_a_new_name_changes_nobodys_access_and_the_same_name_changes_nothing(world, agency, api):
    world.member(agency, agency.manager_role_id)
    with new_events(world) as events:
        edit_role(api, agency.manager_role_id, HIRING, name="Рекрутер")
    assert kinds(events) == ["role"]
    with world.unchanged():
        assert edit_role(api, agency.manager_role_id, HIRING, name="Рекрутер").status_code == 200


def test_only_the_companys_own_active_roles_can_be_changed(world, agency, api):
    archived = world.role(agency)
    archive_role(api, archived)
    refusals = {
        AGENT_ROLE_ID: (403, "FORBIDDEN"),
        OWNER_ROLE_ID: (403, "FORBIDDEN"),
        archived: (400, "IDENTITY_ROLE_NOT_FOUND"),
        world.role(None): (403, "IDENTITY_ASSIGNMENT_PLATFORM_SCOPE_FORBIDDEN"),
        world.company().manager_role_id: (409, "IDENTITY_ASSIGNMENT_COMPANY_MISMATCH"),
    }
    with world.unchanged():
        for change in (edit_role, archive_role):
            assert {id_: problem(change(api, id_)) for id_ in refusals} == refusals
