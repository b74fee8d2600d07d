from portal.companies.models import Permission
from tests.support.api import problem
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import leave, remove, roles_held, set_roles

LAST_OWNER = (409, "IDENTITY_LAST_OWNER")


def test_rule_6_the_last_owner_cannot_go_or_step_down(world, agency, owner):
    almighty = world.role(agency, *Permission)
    world.member(agency, almighty)
    world.invite(agency)
    world.company()  # another company's owner does not count
    with world.unchanged():
        assert problem(leave(owner, agency)) == LAST_OWNER
        assert problem(remove(owner, agency.owner)) == LAST_OWNER
        assert problem(set_roles(owner, agency.owner)) == LAST_OWNER
        assert problem(set_roles(owner, agency.owner, almighty)) == LAST_OWNER


def test_rule_6_the_last_owner_may_take_another_role_as_well(world, agency, owner):
    assert set_roles(owner, agency.owner, OWNER_ROLE_ID, AGENT_ROLE_ID).status_code == 200
    assert roles_held(world, agency, agency.owner) == {OWNER_ROLE_ID, AGENT_ROLE_ID}


def test_rule_6_an_owner_who_has_handed_over_may_leave(world, agency, owner, second_owner):
    assert leave(owner, agency).status_code == 204
    with world.unchanged():
        assert problem(leave(world.api(second_owner), agency)) == LAST_OWNER
