"""Requests of the shapes that stock clients send."""

import pytest

from tests.support.apps import CALLBACK, ISSUER, Client, error_of

NO_PKCE = {"code_challenge": None, "code_challenge_method": None}


def test_a_nonce_stands_in_for_pkce(crm, browser):
    tokens = crm.redeem(crm.code(browser, **NO_PKCE), code_verifier=None).json

    assert crm.verified(tokens["id_token"])["nonce"] == "the nonce"


def test_an_app_may_be_registered_to_need_neither(world, agency, browser):
    app = Client(world, agency, requirePkce=False)

    assert (
        app.redeem(app.code(browser, nonce=None, **NO_PKCE), code_verifier=None).status_code == 200
    )


@pytest.mark.parametrize("verifier", [None, "w" * 43])
def test_a_challenge_that_was_sent_is_always_checked(world, agency, browser, verifier):
    app = Client(world, agency, requirePkce=False)

    assert app.redeem(app.code(browser), code_verifier=verifier).status_code == 400


def test_a_verifier_without_a_challenge_is_refused(crm, browser):
    assert error_of(crm.redeem(crm.code(browser, **NO_PKCE))) == (400, "invalid_request")


def posted_back(page):
    form = page.html.select_one("#to-the-app")
    assert (form["method"], form["action"]) == ("post", CALLBACK)
    return {field["name"]: field["value"] for field in form.select("input")}


def test_form_post_carries_the_code_a_refusal_and_an_error(crm, browser):
    url = crm.url(response_mode="form_post", state='"><b>')
    always = {"state": '"><b>', "iss": ISSUER}

    refused = posted_back(browser.get(url).submit("Не разрешать"))
    assert refused.items() >= (always | {"error": "access_denied"}).items()

    allowed = posted_back(browser.get(url).submit("Разрешить и войти"))
    assert crm.redeem(allowed.pop("code")).status_code == 200
    assert allowed == always

    wrong = posted_back(browser.get(crm.url(response_mode="form_post", scope="profile")))
    assert wrong["error"] == "invalid_scope"


def test_the_token_answer_names_the_sign_in_as_a_logout_will(world, listening, browser):
    tokens = listening.sign_in(browser)
    browser.get("/").submit("Выйти")
    world.work()

    assert [logout["sid"] for logout in listening.logouts] == [tokens["session_state"]]


def test_hints_fill_in_the_number_and_choose_the_language(world, crm):
    page = world.browser().get(crm.url(login_hint="89161234567", ui_locales="de en-GB ru"))
    assert page.value("phoneNumber").split() == ["+7", "916", "123-45-67"]
    assert page.heading == "Sign in to CRM"

    assert world.browser().get(crm.url(login_hint="anna@example.com")).value("phoneNumber") == ""


def test_an_app_has_its_own_addresses_after_logout(world, agency, browser):
    own = "https://crm.example.com/signout-callback-oidc"
    app = Client(world, agency, postLogoutRedirectUris=[own])

    back = browser.get(
        app.logout_url(app.sign_in(browser), post_logout_redirect_uri=own, state="s")
    )
    assert back.url == f"{own}?state=s"

    elsewhere = app.logout_url(client_id=app.id, post_logout_redirect_uri=f"{own}/2")
    assert browser.get(elsewhere).heading == "Вход"


def test_logout_with_no_hint_sends_no_outsider_to_an_unverified_companys_site(world):
    app = Client(world, world.unverified())

    url = app.logout_url(client_id=app.id, post_logout_redirect_uri=CALLBACK)
    assert world.browser().get(url).heading == "Вход"
