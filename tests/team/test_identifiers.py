"""No two members get the same id or e-mail, and no accept fails for it."""

import pytest

from tests.support.races import at_once
from tests.support.staff import confirm, put_staff, staff_record
from tests.support.team import MEMBERS, remove


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def join(world, agency, person=None, **fields):
    person = person or world.user()
    assert world.api(person).accept(world.invite(agency, person.phone, **fields)).status_code == 200
    return person


def id_of(api, person):
    return api.get(f"{MEMBERS}/{person.id}").json["externalId"]


def test_the_newcomer_gets_none_and_team_says_so_until_it_is_settled(world, agency, api, olga):
    anna, boris = (join(world, agency, externalId="17") for _ in range(2))
    assert (id_of(api, anna), id_of(api, boris)) == ("17", None)
    assert "Код 17 уже есть" in olga.open(f"{agency.url}/team").text

    form = olga.get(f"{agency.url}/team/{boris.id}/edit")
    assert "уже есть у другого" in form.submit("Сохранить", externalId="17").text
    form.submit("Сохранить", externalId="18")
    assert "Код 17" not in olga.open(f"{agency.url}/team").text


def test_of_several_who_accept_at_once_one_gets_it(world, agency, api):
    people = [world.user() for _ in range(4)]
    calls = [(world.api(p), world.invite(agency, p.phone, externalId="17")) for p in people]
    at_once(*(lambda call=call: call[0].accept(call[1]) for call in calls))
    assert [id_of(api, person) for person in people].count("17") == 1


def test_someone_who_returns_does_not_get_an_id_that_has_passed_on(world, agency, api):
    remove(api, anna := join(world, agency, externalId="17"))
    join(world, agency, externalId="17")
    assert id_of(api, join(world, agency, anna)) is None


def test_it_holds_for_emails_and_for_staff_records(world, agency, api):
    anna, boris = join(world, agency), world.user()
    api.patch(f"{MEMBERS}/{anna.id}", email="anna@example.com")
    confirm(world.api(boris), staff_record(world, agency, boris.phone, email="ANNA@example.com"))
    assert api.get(f"{MEMBERS}/{boris.id}").json["email"] is None
    again = {"phoneNumber": boris.phone, "name": "Борис", "email": "anna@example.com"}
    assert put_staff(api, again)[0]["code"] == "ValidationError"
