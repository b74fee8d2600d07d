from uuid import uuid4

import pytest

from tests.support.apps import CALLBACK, ISSUER, Client, stored


@pytest.fixture
def allowed(world, crm, browser):
    """Anna's browser, which a sound request sends straight back. No test here may get a code."""
    crm.code(browser)
    before = stored(world, "app_grants")
    yield browser
    assert stored(world, "app_grants") == before


@pytest.mark.slow
def test_only_the_exact_redirect_address_is_ever_used(crm, allowed):
    for address in (
        None,
        f"{CALLBACK}/",
        f"{CALLBACK}?a=1",
        f"{CALLBACK}#a",
        f"{CALLBACK}/../other",
        f"{CALLBACK} ",
        CALLBACK[:-1],
        CALLBACK.replace("https", "http"),
        CALLBACK.replace("crm", "CRM"),
        CALLBACK.replace(".com", ".com:443"),
        CALLBACK.replace(".com", ".com.example.org"),
        CALLBACK.replace(".com", ".com@example.org"),
    ):
        for also in ({}, {"prompt": "none"}, {"response_type": "token"}):
            page = allowed.get(crm.url(redirect_uri=address, **also))
            assert page.status_code == 400, address


def test_an_unknown_app_is_told_nothing(crm, allowed):
    for client_id in (None, uuid4(), crm.id.upper(), crm.id.replace("-", ""), "crm"):
        assert allowed.get(crm.url(client_id=client_id)).status_code == 400


def test_a_wrong_request_goes_back_with_its_error_the_state_and_the_issuer(crm, allowed):
    for error, changes in (
        ("invalid_request", {"code_challenge": None, "code_challenge_method": None, "nonce": None}),
        ("invalid_request", {"code_challenge": None}),
        ("invalid_request", {"code_challenge": "short"}),
        ("invalid_request", {"code_challenge_method": None}),
        ("invalid_request", {"code_challenge_method": "plain"}),
        ("invalid_request", {"response_type": None}),
        ("invalid_request", {"response_mode": "fragment"}),
        ("invalid_request", {"prompt": "none login"}),
        ("invalid_request", {"max_age": "-1"}),
        ("invalid_request", {"nonce": "n" * 513}),
        ("invalid_request", {"id_token_hint": "a.b.c"}),
        ("invalid_scope", {"scope": None}),
        ("invalid_scope", {"scope": "profile"}),
        ("unsupported_response_type", {"response_type": "token"}),
        ("unsupported_response_type", {"response_type": "code id_token"}),
        ("request_not_supported", {"request": "a.b.c"}),
        ("request_uri_not_supported", {"request_uri": "urn:example:request"}),
    ):
        back = allowed.get(crm.url(**changes))
        assert back.url.startswith(f"{CALLBACK}?"), changes
        told = {"error": error, "state": "the state", "iss": ISSUER}
        assert back.query.items() >= told.items(), changes


def test_a_repeated_parameter_is_refused(crm, allowed):
    for again in crm.url(prompt="consent", max_age=9999).partition("?")[2].split("&"):
        page = allowed.get(f"{crm.url(prompt='consent', max_age=9999)}&{again}")
        assert (page.status_code, "Multiple" in page.text) == (400, True), again


def test_a_wrong_request_is_refused_before_anyone_spends_an_sms(world, crm):
    assert world.browser().get(crm.url(scope="profile")).query["error"] == "invalid_scope"

    unverified = Client(world, world.unverified())
    page = world.browser().get(unverified.url(scope="profile"))
    assert (page.status_code, "invalid_scope" in page.text) == (400, True)


def test_an_unverified_company_cannot_send_outsiders_to_its_site(world, browser):
    company = world.unverified()
    app, owners = Client(world, company), world.browser(company.owner)

    assert browser.get(app.url(scope="profile")).status_code == 400
    for outsider in (browser, world.browser()):
        assert outsider.get(app.url(prompt="none")).status_code == 400
    page = browser.get(app.url())
    assert "Вернуться в приложение" not in page.text
    assert owners.get(app.url(scope="profile")).query["error"] == "invalid_scope"


def test_a_request_may_be_posted(crm, browser):
    crm.code(browser)
    path, _, query = crm.url().partition("?")

    moved = crm.http.post(path, data=query, content_type="application/x-www-form-urlencoded")
    assert moved.status_code == 303
    assert "code" in browser.get(moved.location).query


def test_the_redirect_address_keeps_its_own_query(world, agency, browser):
    address = f"{CALLBACK}?tenant=7"
    app = Client(world, agency, redirectUris=[address])

    back = browser.get(app.url(redirect_uri=address)).submit("Разрешить и войти")
    assert back.query["tenant"] == "7"
    assert app.redeem(back.query["code"], redirect_uri=address).status_code == 200


def test_no_other_site_can_frame_the_pages(world, crm, browser):
    for client in (browser, world.browser()):
        policy = client.get(crm.url()).response.headers["Content-Security-Policy"]
        assert "frame-ancestors 'none'" in policy


def test_nobody_signs_in_while_the_portal_has_no_https(world, crm, allowed):
    world.configure(base_url="http://portal.test")

    assert "insecure_transport" in allowed.get(crm.url()).text
    assert crm.redeem("any").json["error"] == "insecure_transport"
