"""What the script and the styles owe a manager's lists and confirmations."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import follow, see_dialog, sign_in, tick
from tests.support.offices import ask_to_join, join_link

LONG_NAME = "Константинопольская-Преображенская Александра Вениаминовна"


@pytest.fixture
def tab(serve, agency, open_tab):
    site = serve()
    tab = open_tab(site)
    tab.set_viewport_size({"width": 360, "height": 640})
    sign_in(tab, site, agency.owner.phone)
    return tab


def test_the_counter_counts_ticks_alone(world, agency, tab):
    link = join_link(world, agency)
    for name in ("Анна", "Борис", "Вера"):
        ask_to_join(world, link, name)
    tab.goto(f"{agency.url}/join-requests")
    hidden = "<input type=hidden name=selected checked>"
    tab.locator("main").evaluate(
        "(main, html) => main.insertAdjacentHTML('beforeend', html)", hidden
    )
    tick(tab, "Анна", "Борис")
    expect(tab.locator("[data-selected-count]")).to_have_text("2")


def test_a_long_name_is_whole(world, agency, tab):
    world.invite(agency, inviteeName=LONG_NAME, expiresInDays=1)
    tab.goto(f"{agency.url}/invitations")
    name = tab.get_by_role("link", name=LONG_NAME)
    assert name.evaluate("(a) => a.scrollWidth <= a.clientWidth")
    expect(name).to_be_in_viewport(ratio=1)


def test_a_long_confirmation_has_its_buttons_on_the_first_screen(world, agency, tab):
    deputy = world.member(agency, agency.manager_role_id, name=LONG_NAME)
    for role in ({}, {"targetRoleId": agency.manager_role_id}) * 4:
        world.invite(agency, by=deputy, inviteeName=LONG_NAME, **role)

    def see_the_buttons(place, floor):
        for button in place.locator("form.narrow .actions > *").all():
            box = button.bounding_box()
            assert box["y"] + box["height"] <= floor
        expect(place.get_by_role("button", name="Исключить")).to_be_in_viewport(ratio=1)

    tab.goto(f"{agency.url}/team/{deputy.id}/remove")
    see_the_buttons(tab, tab.get_by_role("navigation", name="Разделы").bounding_box()["y"])
    tab.goto(f"{agency.url}/team/{deputy.id}")
    follow(tab, "Исключить из команды")
    see_the_buttons(see_dialog(tab), 640)
