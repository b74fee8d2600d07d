"""Making, listing and deleting join links."""

from datetime import datetime, timedelta

import pytest

from portal.core import clock
from portal.joining import links
from tests.joining.scenes import LINKS, request_from, unchanged
from tests.support.api import problem
from tests.support.offices import join_link, manager_of, office


def test_a_link_works_for_seven_days_and_300_requests_unless_told_otherwise(api, link):
    (listed,) = api.get(LINKS).json["items"]
    assert listed["url"] == link["url"]
    assert link["path"].startswith("/j/")
    assert (listed["name"], listed["maxRequests"], listed["requests"]) == ("Ярмарка", 300, 0)
    left = datetime.fromisoformat(listed["expiresAt"]) - clock.now()
    assert timedelta(days=6, hours=23) < left <= timedelta(days=7)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("name", " "),
        ("expiresInDays", 0),
        ("expiresInDays", 91),
        ("maxRequests", 0),
        ("maxRequests", 10_001),
        ("maxRequests", True),
    ],
)
def test_terms_out_of_range_make_no_link(world, api, field, value):
    with unchanged(world):
        refused = api.post(LINKS, {"name": "Ярмарка", field: value})
    assert problem(refused) == (400, "ValidationError")
    assert [error["field"] for error in refused.json["errors"]] == [field]


def test_a_links_role_manages_nothing(world, agency, api, olga):
    with unchanged(world):
        refused = api.post(LINKS, {"name": "Ярмарка", "targetRoleId": agency.manager_role_id})
    assert problem(refused)[1] == "IDENTITY_ASSIGNMENT_PLATFORM_SCOPE_FORBIDDEN"
    assert (
        str(agency.manager_role_id) not in olga.open(f"{agency.url}/join-links/new").response.text
    )


def test_an_agent_neither_makes_nor_sees_links(world, agency, link):
    agent = world.api(world.member(agency), agency)
    with unchanged(world):
        assert agent.post(LINKS, {"name": "Своя"}).status_code == 403
        assert agent.get(LINKS).status_code == 403
        assert agent.call("DELETE", f"{LINKS}/{link['joinLinkId']}").status_code == 403


def test_another_company_neither_sees_nor_deletes_a_link(world, link):
    other = world.owner_api(world.company())
    with unchanged(world):
        assert other.get(LINKS).json["items"] == []
        assert other.call("DELETE", f"{LINKS}/{link['joinLinkId']}").status_code == 404


def test_a_deleted_link_makes_room_for_another(world, agency, api, link, monkeypatch):
    monkeypatch.setattr(links, "MAX_LINKS", 1)
    with unchanged(world):
        assert problem(api.post(LINKS, {"name": "Вторая"})) == (400, "ValidationError")
    assert api.call("DELETE", f"{LINKS}/{link['joinLinkId']}").status_code == 204
    second = join_link(world, agency)
    assert [each["url"] for each in api.get(LINKS).json["items"]] == [second["url"]]


def test_the_limit_counts_other_offices_links_too(world, agency, link, monkeypatch):
    monkeypatch.setattr(links, "MAX_LINKS", 1)
    manager = manager_of(world, agency, office(world, agency, "Север"))
    refused = world.api(manager, agency).post(LINKS, {"name": "Вторая"})
    assert problem(refused) == (400, "ValidationError")
    assert refused.json["errors"][0]["field"] == "name"


def test_a_manager_makes_a_link_and_opens_its_poster(agency, api, olga):
    form = olga.get(f"{agency.url}/join-links/new")
    page = form.double_tap("Создать ссылку", name="Стойка", maxRequests="40", expiresInDays="30")
    (made,) = api.get(LINKS).json["items"]
    assert (page.heading, made["maxRequests"]) == ("Стойка", 40)
    poster = page.click("Плакат")
    assert poster.html.select("main svg")
    assert "Дом у реки" in poster.text
    assert made["url"].rpartition("/")[2] in poster.text


def test_a_refused_form_keeps_what_was_typed(world, agency, olga):
    form = olga.get(f"{agency.url}/join-links/new")
    with unchanged(world):
        page = form.submit("Создать ссылку", name="Стойка", maxRequests="много")
    assert (page.status_code, page.value("name")) == (400, "Стойка")


def test_deleting_from_an_old_tab_says_that_the_link_is_gone(world, agency, olga, link):
    first, second = (olga.get(f"{agency.url}/join-links/{link['joinLinkId']}") for _ in range(2))
    assert "Ссылка для заявок удалена" in first.submit("Удалить").response.text
    with unchanged(world):
        assert "Ссылка для заявок не найдена" in second.submit("Удалить").response.text


def test_the_links_page_counts_its_requests(world, agency, olga, link):
    request_from(world, link)
    assert "1 из 300" in olga.get(f"{agency.url}/join-links/{link['joinLinkId']}").text
