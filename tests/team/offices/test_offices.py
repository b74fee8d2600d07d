"""Opening, renaming and archiving offices."""

import re
from uuid import UUID

import pytest

from portal.companies import offices
from portal.companies.access import Actor
from portal.team.offices import archive_office
from tests.support.api import COMPANY, problem
from tests.support.offices import ask_to_join, join_link, manager_of, member_of
from tests.support.races import at_once, overlapping
from tests.support.team import MEMBERS, remove

OFFICES = f"{COMPANY}/offices"


def names(api):
    return [each["name"] for each in api.get(OFFICES).json["items"]]


def archive(api, office_id):
    return api.call("DELETE", f"{OFFICES}/{office_id}")


def test_offices_are_listed_by_name_and_can_be_renamed(owner, centre, north):
    assert names(owner) == ["Север", "Центр"]
    renamed = owner.call("PUT", f"{OFFICES}/{centre}", {"name": "Арбат"})
    assert renamed.json == {"officeId": centre, "name": "Арбат"}
    assert names(owner) == ["Арбат", "Север"]


@pytest.mark.parametrize("name", ["", "  ", "я" * 121, " сЕВЕР ", None, 7])
def test_a_name_is_needed_and_must_be_free(world, owner, centre, north, name):
    with world.unchanged():
        assert owner.post(OFFICES, {"name": name}).status_code == 400
        assert owner.call("PUT", f"{OFFICES}/{centre}", {"name": name}).status_code == 400


def test_one_name_twice_at_once_opens_one_office(world, agency, owner):
    apis = [world.owner_api(agency) for _ in range(2)]
    made = at_once(*(lambda api=api: api.post(OFFICES, {"name": "Юг"}) for api in apis))
    assert sorted(answer.status_code for answer in made) == [201, 400]
    assert names(owner) == ["Юг"]


def test_an_archived_office_frees_its_name_and_its_place(world, owner, centre, monkeypatch):
    monkeypatch.setattr(offices, "MAX_OFFICES", 1)
    with world.unchanged():
        assert owner.post(OFFICES, {"name": "Юг"}).status_code == 400
    assert archive(owner, centre).status_code == 204
    with world.unchanged():
        assert problem(archive(owner, centre)) == (404, "IDENTITY_OFFICE_NOT_FOUND")
        assert owner.invite(world.phone(), officeId=centre).status_code == 400
    assert owner.post(OFFICES, {"name": "Центр"}).status_code == 201


@pytest.mark.parametrize("held", ["member", "invitation", "link", "request"])
def test_only_an_empty_office_is_archived(world, agency, owner, centre, travel, held):
    if held == "member":
        member_of(world, agency, centre)
    elif held == "invitation":
        world.invite(agency, officeId=centre)
    else:
        link = join_link(world, agency, officeId=centre, expiresInDays=1)
    if held == "request":
        ask_to_join(world, link, "Глеб")
        travel(days=2)
    with world.unchanged():
        refused = archive(world.owner_api(agency), centre)
    assert problem(refused) == (409, "IDENTITY_OFFICE_NOT_EMPTY")


def test_an_office_with_only_a_past_is_archived_and_still_named(
    world, agency, owner, centre, north
):
    remove(owner, member_of(world, agency, centre))
    assert archive(owner, centre).status_code == 204
    assert names(owner) == ["Север"]
    page = world.browser(agency.owner).get(f"{agency.url}/team?status=Ended")
    assert "Центр" in page.all("tbody tr")[0]


def test_an_invite_in_flight_does_not_land_in_an_archived_office(world, agency, owner, centre):
    _, late = overlapping(
        world,
        lambda: archive_office(Actor(agency.owner.id, agency.id), UUID(centre)),
        lambda: owner.invite(world.phone(), officeId=centre),
    )
    assert late.status_code == 400
    assert world.count("company_invitations") == 0


def test_a_limited_manager_lists_their_offices_and_changes_none(world, limited, centre):
    assert names(limited) == ["Центр"]
    with world.unchanged():
        assert limited.call("PUT", f"{OFFICES}/{centre}", {"name": "Юг"}).status_code == 403
        assert archive(limited, centre).status_code == 403


@pytest.mark.slow
def test_the_pages_open_rename_and_archive(world, agency, owner):
    browser = world.browser(agency.owner)
    page = browser.get(f"{agency.url}/offices").click("Новый офис").submit("Сохранить", name="Юг")
    url = f"{agency.url}/offices/{owner.get(OFFICES).json['items'][0]['officeId']}"
    assert page.all("tbody .who") == ["Юг"]
    old_tab = browser.get(url)
    browser.get(url).submit("Сохранить", name="Запад")
    assert old_tab.submit("Сохранить", name="Восток").status_code == 409
    assert names(owner) == ["Запад"]

    browser.post(f"{url}/archive")
    assert browser.post(f"{url}/archive").status_code == 200
    assert names(owner) == []


def test_a_limit_can_be_lifted_after_the_last_office_is_archived(world, agency, owner, centre):
    manager = manager_of(world, agency, centre)
    owner.patch(f"{MEMBERS}/{manager.id}", officeId=None)
    assert archive(owner, centre).status_code == 204
    assert world.api(manager, agency).invite(world.phone()).status_code == 400

    form = world.browser(agency.owner).get(f"{agency.url}/team/{manager.id}/edit")
    form.submit("Сохранить", reach="all").submit("Сохранить")
    assert owner.get(f"{MEMBERS}/{manager.id}").json["managesOfficeIds"] is None


@pytest.mark.slow
def test_a_company_with_no_offices_sees_nothing_of_them(world, agency):
    manager, invitation_id = world.member(agency, agency.manager_role_id), world.invite(agency)
    link_id, browser = join_link(world, agency)["joinLinkId"], world.browser(agency.owner)
    paths = f"""
        /invitations /invitations/{invitation_id} /invite /import /team /team?status=Ended
        /team/{manager.id} /team/{manager.id}/edit /join-links /join-links/new /join-links/{link_id}
        /join-requests /report /report/people?who=joined /activity
        /invitations.csv /team.csv /report/all.csv
    """
    for path in ["", *paths.split()]:
        shown = browser.http.get(agency.url + path, buffered=True)
        assert shown.status_code == 200, path
        assert not re.findall(r"officeId|/offices|\b[Оо]фис(?:ы|а|у|ам|ов)?\b", shown.text), path
