import pytest

from tests.support.api import INVITATIONS
from tests.support.staff import STAFF, staff_record
from tests.support.team import MEMBERS


@pytest.mark.parametrize(
    ("stored", "typed"), [("ТН-0042", " тн-0042"), ("4242", "4242"), ("Ab", "Ab")]
)
def test_q_finds_a_whole_staff_number_in_every_list(world, agency, owner, stored, typed):
    phones = iter(f"+7916000000{n}" for n in range(6))
    for external_id in (stored, f"{stored}1"):
        person = world.user(next(phones))
        world.api(person).accept(world.invite(agency, person.phone, externalId=external_id))
        staff_record(world, agency, next(phones), externalId=external_id)

    for path in (MEMBERS, INVITATIONS, STAFF):
        found = [item["externalId"] for item in owner.get(path, q=typed).json["items"]]
        assert found == [stored], path
