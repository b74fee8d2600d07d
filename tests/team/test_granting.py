"""Nobody gives what they lack, or takes from someone who has more."""

import pytest

from portal.companies.models import Permission
from tests.support.api import problem
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import (
    EDITING_ROLES,
    HIRING,
    INTEGRATIONS,
    ROLES,
    archive_role,
    edit_role,
    remove,
    roles_held,
    set_roles,
)

FORBIDDEN = (403, "FORBIDDEN")


@pytest.fixture
def api(world, agency, admin):
    return world.api(admin, agency)


def test_rule_2_nobody_assigns_a_permission_they_lack(world, agency, admin, admin_role_id, api):
    beyond, agent = world.role(agency, INTEGRATIONS), world.member(agency)
    with world.unchanged():
        assert problem(set_roles(api, agent, beyond)) == FORBIDDEN
        assert problem(set_roles(api, admin, admin_role_id, beyond)) == FORBIDDEN
    assert set_roles(api, agent, admin_role_id).status_code == 200


def test_rule_2_nobody_writes_a_permission_they_lack_into_a_role(world, agency, admin_role_id, api):
    with world.unchanged():
        created = api.post(ROLES, {"name": "Интегратор", "permissions": [INTEGRATIONS]})
        assert problem(created) == FORBIDDEN
        assert problem(edit_role(api, agency.manager_role_id, INTEGRATIONS)) == FORBIDDEN
        assert problem(edit_role(api, admin_role_id, *Permission)) == FORBIDDEN


def test_rule_2_nobody_strips_or_archives_a_role_beyond_their_own(world, agency, api):
    beyond = world.role(agency, INTEGRATIONS)
    with world.unchanged():
        assert problem(edit_role(api, beyond)) == FORBIDDEN
        assert problem(archive_role(api, beyond)) == FORBIDDEN


def test_rule_2_nobody_demotes_or_removes_someone_who_holds_more(world, agency, deputy, api):
    beyond = world.role(agency, INTEGRATIONS)
    world.member(agency, beyond, person=deputy)
    with world.unchanged():
        assert problem(remove(api, deputy)) == FORBIDDEN
        assert problem(set_roles(api, deputy, beyond)) == FORBIDDEN
        assert problem(edit_role(api, agency.manager_role_id)) == FORBIDDEN
        assert problem(archive_role(api, agency.manager_role_id)) == FORBIDDEN


def test_rule_2_an_equal_may_be_removed(world, agency, deputy):
    equal = world.member(agency, agency.manager_role_id)
    assert remove(world.api(deputy, agency), equal).status_code == 204


def test_rule_2_only_an_owner_makes_demotes_or_removes_an_owner(world, agency, second_owner):
    almighty = world.member(agency, world.role(agency, *Permission))
    api = world.api(almighty, agency)
    with world.unchanged():
        assert problem(set_roles(api, almighty, OWNER_ROLE_ID)) == FORBIDDEN
        assert problem(set_roles(api, second_owner, AGENT_ROLE_ID)) == FORBIDDEN
        assert problem(remove(api, second_owner)) == FORBIDDEN


def test_rule_2_an_owner_demotes_another(world, agency, owner, second_owner):
    assert set_roles(owner, second_owner, AGENT_ROLE_ID).status_code == 200
    assert roles_held(world, agency, second_owner) == {AGENT_ROLE_ID}


@pytest.mark.parametrize("permission", [HIRING, EDITING_ROLES])
def test_changing_roles_takes_both_permissions(world, agency, permission):
    api = world.api(world.member(agency, world.role(agency, permission)), agency)
    agent, role_id = world.member(agency), world.role(agency, name="Стажёр")
    with world.unchanged():
        assert problem(set_roles(api, agent, role_id)) == FORBIDDEN
        assert problem(api.post(ROLES, {"name": "Новичок"})) == FORBIDDEN
        assert problem(edit_role(api, role_id)) == FORBIDDEN
        assert problem(archive_role(api, role_id)) == FORBIDDEN
