import jwt
import pytest

from portal.oidc.signing_keys import rotate_key
from tests.support.apps import CALLBACK, Client
from tests.support.pages import Left

HOME = "https://crm.example.com/"
YES = "Да, выйти"


def is_signed_in(browser):
    return browser.get("/account").path == "/account"


def test_with_this_browsers_id_token_it_signs_out_of_every_app_here(
    world, agency, crm, anna, browser
):
    other, laptop = Client(world, agency), world.browser(anna)
    tokens, others, laptops = crm.sign_in(browser), other.sign_in(browser), crm.sign_in(laptop)
    url = crm.logout_url(tokens, post_logout_redirect_uri=HOME, state="s")

    assert browser.get(url) == browser.get(url) == Left(f"{HOME}?state=s")

    assert not is_signed_in(browser)
    assert crm.is_shut_out(tokens)
    assert other.is_shut_out(others)
    assert not crm.is_shut_out(laptops)


def test_without_an_id_token_it_asks_before_it_goes_back(crm, browser):
    tokens = crm.sign_in(browser)

    page = browser.get(crm.logout_url(client_id=crm.id, post_logout_redirect_uri=HOME))
    assert is_signed_in(browser)
    assert crm.userinfo(tokens).status_code == 200

    assert page.double_tap(YES).url == HOME
    assert crm.is_shut_out(tokens)


def test_with_another_browsers_id_token_it_asks(world, agency, crm, browser):
    others = crm.sign_in(world.browser(world.member(agency)))

    page = browser.get(crm.logout_url(others, post_logout_redirect_uri=HOME))
    assert is_signed_in(browser)
    assert page.submit(YES) == Left(HOME)
    assert not is_signed_in(browser)


@pytest.mark.parametrize("address", ["https://example.org/", f"{HOME}other", f"{CALLBACK}?a=1"])
def test_it_goes_back_only_to_a_registered_address(crm, browser, address):
    page = browser.get(crm.logout_url(crm.sign_in(browser), post_logout_redirect_uri=address))

    assert not isinstance(page, Left)
    assert not is_signed_in(browser)


@pytest.mark.parametrize("fault", ["unsigned", "of another app", "by a withdrawn key"])
def test_a_bad_id_token_counts_for_nothing_and_the_person_can_still_sign_out(
    world, agency, crm, browser, fault
):
    tokens, query = crm.sign_in(browser), {"post_logout_redirect_uri": HOME}
    if fault == "unsigned":
        query["id_token_hint"] = jwt.encode(crm.verified(tokens["id_token"]), None, "none")
    elif fault == "of another app":
        query["client_id"] = Client(world, agency).id
    else:
        with world.transaction():
            rotate_key(withdraw_earlier=True)

    page = browser.get(crm.logout_url(tokens, **query))
    assert crm.userinfo(tokens).status_code == 200

    assert not isinstance(page.submit(YES), Left)
    assert crm.is_shut_out(tokens)


def test_an_unverified_company_cannot_send_outsiders_to_its_site(world, browser):
    company = world.unverified()
    app, owners = Client(world, company), world.browser(company.owner)
    url = app.logout_url(app.sign_in(owners), post_logout_redirect_uri=HOME)

    assert owners.get(url) == Left(HOME)
    assert not isinstance(world.browser().get(url), Left)
    assert not isinstance(browser.get(url).submit(YES), Left)


def test_a_link_does_not_disturb_someone_who_is_entering_a_code(world, crm, anna):
    browser = world.browser()
    browser.get("/").submit("Получить код", phoneNumber=anna.phone)

    browser.get(crm.logout_url())
    assert browser.get("/sign-in/code").path == "/sign-in/code"
