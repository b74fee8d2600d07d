"""The daily summary by SMS, for a company seven hours east of Moscow."""

import pytest

from tests.chasing.scenes import set_zone, until
from tests.support.offices import ask_to_join, join_link, manager_of, member_of, office
from tests.support.staff import pause, resume
from tests.support.team import set_roles

pytestmark = pytest.mark.slow

ZONE = "Asia/Vladivostok"
TURN_ON = "Присылать мне сводку за день по SMS"


@pytest.fixture
def go_to(world, agency, travel):
    """Starts at the company's noon."""
    set_zone(world, agency, ZONE)
    world.invite(agency)  # or the overview only says how to begin
    travel(**until(12, 0, ZONE))
    return lambda hour, minute=1: travel(**until(hour, minute, ZONE))


def subscribe(world, agency, person=None):
    return world.browser(person or agency.owner).get(agency.url).submit(TURN_ON)


def digests(world, person):
    news = [text for text in world.sms(person.phone) if "/i/" not in text and "#" not in text]
    return [text.partition(": ")[2].partition(".")[0] for text in news]


def test_the_news_comes_once_at_the_companys_nine(world, agency, go_to):
    world.member(agency)  # before it was turned on
    subscribe(world, agency)
    for _ in range(2):
        world.member(agency)
    person = world.user()
    world.api(person).decline(world.invite(agency, person.phone))
    ask_to_join(world, join_link(world, agency), "Глеб")
    go_to(8, 58)
    assert digests(world, agency.owner) == []
    for _ in range(2):
        go_to(9)
        assert digests(world, agency.owner) == ["согласились 2, отказались 1, новых заявок 1"]


def test_it_waits_out_a_pause(world, agency, go_to):
    vera = world.member(agency, agency.manager_role_id)
    subscribe(world, agency, vera)
    world.member(agency)
    pause(world.owner_api(agency), vera)
    go_to(9)
    assert digests(world, vera) == []
    resume(world.owner_api(agency), vera)
    go_to(9)
    assert digests(world, vera) == ["согласились 1"]


def test_no_news_is_no_sms(world, agency, go_to):
    subscribe(world, agency)
    world.invite(agency)
    world.member(world.company())
    go_to(9)
    assert digests(world, agency.owner) == []


def test_turned_on_in_the_small_hours_it_comes_that_morning(world, agency, go_to):
    go_to(2)
    subscribe(world, agency)
    world.member(agency)
    go_to(9)
    assert digests(world, agency.owner) == ["согласились 1"]


def test_a_worker_that_was_away_all_day_waits_for_the_next_morning(world, agency, go_to):
    subscribe(world, agency)
    world.member(agency)
    go_to(9)
    go_to(22)
    assert digests(world, agency.owner) == []
    go_to(9)
    assert digests(world, agency.owner) == ["согласились 1"]


def test_news_waits_out_a_suspension(world, agency, go_to):
    subscribe(world, agency)
    world.member(agency)
    world.suspend(agency)
    go_to(9)
    assert digests(world, agency.owner) == []
    world.rows("UPDATE identity.companies SET status = 'Active'")
    go_to(9)
    assert digests(world, agency.owner) == ["согласились 1"]


def test_it_can_be_turned_off_after_being_turned_on_twice(world, agency, go_to):
    page = subscribe(world, agency)
    page.client.post(f"{agency.url}/digest", {"on": "1"}).submit("Не присылать сводку по SMS")
    world.member(agency)
    go_to(9)
    assert digests(world, agency.owner) == []


def test_it_ends_with_the_permission(world, agency, go_to):
    denis = world.member(agency, agency.manager_role_id)
    subscribe(world, agency, denis)
    assert set_roles(world.owner_api(agency), denis, world.role(agency)).status_code == 200
    world.member(agency)
    go_to(9)
    assert digests(world, denis) == []
    assert world.rows("SELECT * FROM notifications.digests") == []


def test_an_offices_manager_hears_of_that_office_only(world, agency, go_to):
    north, south = office(world, agency, "Север"), office(world, agency, "Юг")
    denis = manager_of(world, agency, north)
    subscribe(world, agency, denis)
    for office_id in (north, south, None):
        member_of(world, agency, office_id)
    ask_to_join(world, join_link(world, agency, officeId=south), "Глеб")
    go_to(9)
    assert digests(world, denis) == ["согласились 1"]
