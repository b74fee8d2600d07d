from datetime import timedelta

import pytest

from portal.core import clock
from tests.support.apps import stored


@pytest.fixture
def earlier(crm, browser):
    """Anna's tokens from two minutes ago."""
    with clock.set_back(timedelta(minutes=2)):
        return crm.sign_in(browser)


def prove_phone(world, page, person):
    page = page.submit("Получить код", phoneNumber=person.phone)
    return page.submit("Продолжить", code=world.last_code(person.phone))


def test_prompt_none_shows_no_page(world, agency, crm, browser):
    silent = crm.url(prompt="none")
    assert world.browser().get(silent).query["error"] == "login_required"
    assert browser.get(silent).query["error"] == "consent_required"
    assert world.browser(world.user()).get(silent).query["error"] == "consent_required"
    assert stored(world, "app_grants") == []

    crm.code(browser)
    assert "code" in browser.get(silent).query
    assert browser.get(crm.url(prompt="none", max_age=60)).query["error"] == "login_required"
    world.suspend(agency)
    assert browser.get(silent).query["error"] == "access_denied"


@pytest.mark.parametrize("asking", [{"prompt": "login"}, {"max_age": 0}, {"max_age": 60}])
def test_an_app_can_have_the_phone_proven_again(world, crm, anna, browser, earlier, asking):
    browser.get(crm.url(**asking))
    page = browser.get(crm.url(**asking))  # reloading is no way round it

    back = prove_phone(world, page, anna)

    tokens = crm.redeem(back.query["code"]).json
    was, now = (crm.verified(each["id_token"])["auth_time"] for each in (earlier, tokens))
    assert now - was >= 600
    assert crm.userinfo(earlier).status_code == 200
    browser.get("/").submit("Выйти")
    assert crm.is_shut_out(earlier)


def test_a_recent_enough_sign_in_needs_no_code(crm, browser, earlier):
    assert "code" in browser.get(crm.url(max_age=3600)).query


@pytest.mark.parametrize("prompt", ["consent", "select_account"])
def test_an_app_can_have_the_person_asked_again(crm, browser, earlier, prompt):
    assert "code" in browser.get(crm.url(prompt=prompt)).submit("Разрешить и войти").query


def test_two_tabs_get_a_code_each_for_one_sms(world, crm, anna, browser):
    first, second = (crm.url(prompt="login", state=tab) for tab in "12")
    browser.get(second)
    one = prove_phone(world, browser.get(first), anna)
    two = browser.get(second)
    one.submit("Разрешить и войти")

    assert two.submit("Разрешить и войти").query["state"] == "2"
    assert len(stored(world, "app_grants")) == 2


def test_a_hint_for_someone_else_gets_no_code(world, agency, crm, browser, earlier):
    others = crm.sign_in(world.browser(world.member(agency)))["id_token"]

    back = browser.get(crm.url(prompt="none", id_token_hint=others))
    assert back.query["error"] == "login_required"
    assert "code" in browser.get(crm.url(prompt="none", id_token_hint=earlier["id_token"])).query
