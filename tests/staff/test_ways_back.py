"""A staff record gives back nothing that was taken away."""

from tests.support.staff import confirm, staff_record
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import roles_held, set_roles


def test_a_record_for_a_demoted_members_new_number_does_not_restore_the_role(world, agency):
    vera, phone = world.member(agency, agency.manager_role_id), world.phone()
    record_id = staff_record(world, agency, phone, targetRoleId=str(agency.manager_role_id))
    world.change_phone(vera, phone)
    set_roles(world.owner_api(agency), vera, AGENT_ROLE_ID)

    assert confirm(world.api(vera), record_id).status_code == 200
    assert roles_held(world, agency, vera) == {AGENT_ROLE_ID}
