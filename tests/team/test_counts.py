"""A count of people is of those who change."""

import pytest

from tests.support.offices import member_of, office
from tests.support.team import HIRING


@pytest.mark.slow
def test_bulk_results_count_apart_those_who_needed_no_change(world, agency, olga):
    role_id, north = world.role(agency), office(world, agency, "Север")
    people = [member_of(world, agency, north, targetRoleId=role_id), world.member(agency)]
    form = {"selected": [person.id for person in people], "go": "1"}
    for action, fields in (("roles", {"give": role_id}), ("move", {"officeId": north})):
        for ending in (": 1. Менять было нечего: 1.", ": 0. Менять было нечего: 2."):
            assert ending in olga.post(f"{agency.url}/team/several/{action}", form | fields).text


def test_an_owner_is_no_holder_of_a_role_whose_permission_goes_with_it(world, agency, olga, owner):
    fields = {"name": "Стажёр", "permissions": [HIRING, "listings.publish"]}
    role_id = owner.post("/companies/my/roles", fields).json["roleId"]
    world.member(agency, role_id), world.member(agency, role_id)
    page = olga.get(f"{agency.url}/roles/{role_id}").submit("Убрать в архив", agreed="")
    assert ("(2)" in page.text, "(3)" in page.text) == (True, False)
