from functools import partial
from uuid import UUID

from portal.companies.access import Actor
from portal.joining import asking, deciding
from tests.joining.scenes import REQUESTS, ask, code_page, request_from, stored
from tests.support.offices import join_link
from tests.support.races import at_once, overlapping


def alone(world, action, *arguments):
    with world.transaction():
        return action(*arguments)


def test_the_last_place_goes_to_one_person(world, agency):
    link, first, second = join_link(world, agency, maxRequests=1), world.user(), world.user()
    overlapping(world, partial(ask, first, link), partial(alone, world, ask, second, link))
    assert stored(world, "user_id") == [first.id]


def test_one_person_in_two_tabs_asks_once(world, link):
    at_once(*[partial(alone, world, ask, world.user(), link)] * 2)
    assert stored(world) == ["Waiting"]


def test_the_last_code_goes_to_one_phone(world, link):
    world.rows("UPDATE identity.join_links SET codes_left = 1")
    pages = at_once(*(partial(code_page, world, link, world.phone()) for _ in range(3)))
    assert sorted(page.status_code for page in pages) == [200, 429, 429]


def test_a_request_being_withdrawn_is_not_approved(world, api, link):
    person = world.user()
    request_id = request_from(world, link, person=person)
    _, late = overlapping(
        world,
        partial(asking.withdraw, person.id, UUID(link["joinLinkId"])),
        partial(api.post, f"{REQUESTS}/{request_id}/approve"),
    )
    assert late.status_code == 409
    assert (stored(world), world.count("company_invitations")) == (["Withdrawn"], 0)


def test_a_request_being_approved_is_not_withdrawn(world, agency, link):
    person = world.user()
    request_id = request_from(world, link, person=person)
    overlapping(
        world,
        partial(deciding.approve, Actor(agency.owner.id, agency.id), [request_id]),
        partial(alone, world, asking.withdraw, person.id, UUID(link["joinLinkId"])),
    )
    assert stored(world) == ["Approved"]
    assert world.rows("SELECT requests FROM identity.join_links") == [(1,)]


def test_two_managers_who_approve_together_invite_once(world, agency, api, link):
    path = f"{REQUESTS}/{request_from(world, link)}/approve"
    second = world.api(world.member(agency, agency.manager_role_id), agency)
    answers = at_once(partial(api.post, path), partial(second.post, path))
    assert sorted(answer.status_code for answer in answers) == [200, 409]
    assert world.count("company_invitations") == 2  # with the manager's own
