import pytest

from tests.support.installations import answer, complaint
from tests.support.team import MEMBERS

pytestmark = pytest.mark.slow

PHONE = "+79123456789"


@pytest.fixture(autouse=True)
def outside_database(world, monkeypatch):
    for name in ("data_dir", "database_url", "secret_key"):
        monkeypatch.setenv(f"PORTAL_{name.upper()}", str(getattr(world.settings, name)))


def test_an_only_owner_is_erased_once_the_operator_has_added_another(world, agency, portal):
    with world.unchanged():
        assert str(agency.id) in complaint(portal("user", "erase", agency.owner.phone))

    heir = world.user(PHONE)
    added = answer(portal("company", "add-owner", agency.id, "--phone", "8 912 345-67-89"))
    with world.unchanged():
        assert answer(portal("company", "add-owner", agency.id, "--phone", PHONE)) == added
    erased = answer(portal("user", "erase", agency.owner.phone))

    assert (erased["userId"], erased["membershipsEnded"]) == (str(agency.owner.id), 1)
    assert "Kafka" in " ".join(erased["outOfReach"])
    (member,) = world.api(heir, agency).get(MEMBERS).json["items"]
    assert member["userId"] == added["ownerUserId"]


def test_a_mistyped_phone_or_company_changes_nothing(world, agency, portal):
    with world.unchanged():
        assert "phone" in complaint(portal("user", "erase", agency.owner.phone[:-1]))
        unknown = agency.owner.id
        assert "not found" in complaint(portal("company", "add-owner", unknown, "--phone", PHONE))
