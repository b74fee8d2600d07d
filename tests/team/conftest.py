import pytest

from tests.support.system_roles import OWNER_ROLE_ID
from tests.support.team import EDITING_ROLES, HIRING, set_roles


@pytest.fixture
def deputy(world, agency):
    """May hire, and nothing else."""
    return world.member(agency, agency.manager_role_id)


@pytest.fixture
def admin_role_id(world, agency):
    return world.role(agency, HIRING, EDITING_ROLES, name="Администратор")


@pytest.fixture
def admin(world, agency, admin_role_id):
    """May hire and change roles, but not manage integrations."""
    return world.member(agency, admin_role_id)


@pytest.fixture
def second_owner(world, agency, owner):
    person = world.member(agency)
    assert set_roles(owner, person, OWNER_ROLE_ID).status_code == 200
    return person
