"""Rule 9: no two roles of a company read alike, in any case or language."""

import pytest

from tests.support.api import problem
from tests.support.races import at_once
from tests.support.team import HIRING, ROLES, archive_role, edit_role

TAKEN = [
    "Наставник",
    " наСТАВник\u200b",
    "Владелец",
    "OWNER",
    "agent",
    "Агент",
    "менеджер",
    "Manager",
]


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


@pytest.fixture
def mentor_id(world, agency):
    return world.role(agency, name="Наставник")


@pytest.mark.parametrize("name", TAKEN)
def test_rule_9_a_taken_name_is_refused_for_a_new_role_and_a_renamed_one(
    world, agency, api, mentor_id, name
):
    other_id = world.role(agency, name="Стажёр")
    with world.unchanged():
        for response in (api.post(ROLES, {"name": name}), edit_role(api, other_id, name=name)):
            assert problem(response) == (400, "ValidationError")
            assert [fault["field"] for fault in response.json["errors"]] == ["name"]


def test_an_archived_roles_name_and_another_companys_are_free(world, api, mentor_id):
    world.role(world.company(), name="Стажёр")
    archive_role(api, mentor_id)
    for name in ("Наставник", "Стажёр"):
        assert api.post(ROLES, {"name": name}).status_code == 201


def test_of_two_made_at_once_one_is_refused(world, agency):
    calls = [world.owner_api(agency) for _ in range(2)]
    made = at_once(*(lambda api=api: api.post(ROLES, {"name": "Стажёр"}) for api in calls))
    assert sorted(response.status_code for response in made) == [201, 400]


def test_a_stored_twin_is_told_apart_and_can_be_edited(world, agency, api, mentor_id):
    twin_id, browser = world.role(agency, name="Наставник"), world.browser(agency.owner)
    page = browser.get(f"{agency.url}/roles").click("Наставник (2)")
    assert "Роль сохранена: Наставник (2)" in page.submit("Сохранить", permissions=[HIRING]).text
    assert api.get(ROLES).json["items"][-1]["name"] == "Наставник"

    edit_role(api, twin_id, name="Куратор")
    assert browser.get(f"{agency.url}/roles").all("td.who a")[-2:] == ["Наставник", "Куратор"]


def test_the_first_role_reads_manager_in_english_and_keeps_its_stored_name(world, agency):
    browser = world.browser(agency.owner)
    form = browser.get(f"{agency.url}/roles").submit("English").click("Manager")
    assert (form.value("name"), "Менеджер" in form.response.text) == ("Manager", False)
    with world.unchanged():
        form.submit("Save")
