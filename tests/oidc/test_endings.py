"""Whatever takes a person's access away ends their sign-ins at once, and the app hears of it."""

from types import SimpleNamespace

import jwt
import pytest

from portal.accounts.operators import SHELL
from portal.companies.access import Actor
from portal.companies.models import CompanyStatus
from portal.console.companies import set_status
from portal.retention.company_closing import close_company
from portal.retention.erasure import erase_person
from portal.signin.phone_change import set_phone
from portal.team.members import leave_company
from tests.support.api import COMPANY
from tests.support.apps import Client, stored
from tests.support.races import overlapping

EVENT = "http://schemas.openid.net/event/backchannel-logout"

ACTIONS = {
    "leaving": lambda s: leave_company(Actor(s.anna.id, s.agency.id)),
    "erasure": lambda s: erase_person(s.anna.phone),
    "suspension": lambda s: set_status(SHELL, s.agency.id, CompanyStatus.SUSPENDED, "Жалобы"),
    "closing": lambda s: close_company(s.owner, {"name": "Дом у реки"}),
    "a phone change": lambda s: set_phone(s.anna.id, s.world.phone(), None),
}
REQUESTS = {
    "removal": lambda s: s.api.call("DELETE", f"{COMPANY}/members/{s.anna.id}"),
    "deleting the app": lambda s: s.api.call("DELETE", f"{COMPANY}/apps/{s.app.id}"),
    "withdrawal": lambda s: s.browser.get("/account").submit("Отозвать: CRM"),
    "signing out": lambda s: s.browser.get("/").submit("Выйти"),
    "signing out everywhere": lambda s: s.browser.post("/account/sessions/end"),
}


@pytest.fixture
def scene(world, agency, anna, browser, listening):
    api, owner = world.owner_api(agency), Actor(agency.owner.id, agency.id)
    return SimpleNamespace(
        world=world, agency=agency, anna=anna, browser=browser, app=listening, api=api, owner=owner
    )


def happen(scene, ending):
    if ending in REQUESTS:
        REQUESTS[ending](scene)
    else:
        with scene.world.transaction():
            ACTIONS[ending](scene)


@pytest.mark.slow
@pytest.mark.parametrize("ending", [*ACTIONS, *REQUESTS])
def test_it_ends_tokens_and_codes_and_sends_one_logout(world, scene, anna, browser, ending):
    app, elsewhere = scene.app, world.company()
    tokens, unused = app.sign_in(browser), app.code(browser)
    bystander = Client(world, elsewhere)
    kept = bystander.sign_in(world.browser(elsewhere.owner))

    happen(scene, ending)

    assert app.userinfo(tokens).status_code == 401
    error = "invalid_client" if ending == "deleting the app" else "invalid_grant"
    assert app.refresh(tokens).json["error"] == app.redeem(unused).json["error"] == error
    assert len(stored(world, "app_logouts")) == 1  # without waiting for the sweep
    world.work()
    (logout,), (call,) = app.logouts, app.server.requests
    assert (logout["sub"], logout["sid"]) == (str(anna.id), app.verified(tokens["id_token"])["sid"])
    assert logout.keys() == {"iss", "aud", "iat", "exp", "jti", "sub", "sid", "events"}
    assert logout["events"] == {EVENT: {}}
    assert jwt.get_unverified_header(call.form["logout_token"])["typ"] == "logout+jwt"
    assert not bystander.is_shut_out(kept)


def test_reactivation_revives_no_token_and_members_sign_in_again(world, scene, browser):
    tokens = scene.app.sign_in(browser)
    happen(scene, "suspension")
    assert browser.get(scene.app.url()).status_code == 403

    with world.transaction():
        set_status(SHELL, scene.agency.id, CompanyStatus.ACTIVE, None)

    assert scene.app.is_shut_out(tokens)
    assert "code" in browser.get(scene.app.url()).query


def test_whoever_returns_is_asked_again_and_old_tokens_stay_dead(world, scene, anna, browser):
    tokens = scene.app.sign_in(browser)
    happen(scene, "removal")
    world.member(scene.agency, person=anna)

    assert "code" in browser.get(scene.app.url()).submit("Разрешить и войти").query
    assert scene.app.is_shut_out(tokens)


def test_leaving_one_company_keeps_the_apps_of_another(world, scene, anna, browser):
    other = world.company()
    world.member(other, person=anna)
    theirs = Client(world, other)
    tokens = theirs.sign_in(browser)

    happen(scene, "leaving")
    assert not theirs.is_shut_out(tokens)


def test_looking_at_the_removal_page_ends_nothing(world, scene, agency, anna, browser):
    tokens = scene.app.sign_in(browser)

    page = world.browser(agency.owner).get(f"{agency.url}/team/{anna.id}/remove")
    assert page.status_code == 200
    assert not scene.app.is_shut_out(tokens)
    assert stored(world, "app_logouts") == []


def test_a_refresh_that_meets_a_leaving_gets_nothing(world, scene, browser):
    tokens = scene.app.sign_in(browser)

    _, late = overlapping(
        world, lambda: ACTIONS["leaving"](scene), lambda: scene.app.refresh(tokens)
    )
    assert late.json["error"] == "invalid_grant"


def test_tokens_end_even_if_nothing_ran_and_the_sweep_tells_the_app(world, scene, browser):
    tokens = scene.app.sign_in(browser)
    world.suspend(scene.agency)  # the status alone

    assert scene.app.is_shut_out(tokens)
    world.work()
    world.work()
    assert len(scene.app.logouts) == 1
