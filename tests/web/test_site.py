def test_pages_are_private_and_locked_down(world):
    headers = world.browser().get("/").response.headers
    assert headers["Cache-Control"] == "no-store"
    assert headers["Referrer-Policy"] == "same-origin"
    assert headers["Content-Security-Policy"].startswith("default-src 'self'")
    assert "Strict-Transport-Security" not in headers


def test_https_turns_on_hsts(world):
    world.configure(base_url="https://portal.test")
    assert "Strict-Transport-Security" in world.browser().get("/").response.headers


def test_static_files_are_fingerprinted_and_cached(world):
    browser = world.browser()
    stylesheet = browser.get(browser.get("/").html.select_one("link[rel=stylesheet]")["href"])
    assert stylesheet.mimetype == "text/css"
    assert "immutable" in stylesheet.headers["Cache-Control"]


def test_a_post_without_the_csrf_token_changes_nothing(world, agency):
    invitation_id = world.invite(agency)
    browser = world.browser(agency.owner)
    with world.unchanged():
        page = browser.post(f"{agency.url}/invitations/{invitation_id}/revoke", {"csrf_token": ""})
    assert (page.status_code, page.heading) == (400, "Страница устарела")


def test_an_unknown_address_offers_a_way_out(world):
    page = world.browser().get("/nowhere")
    assert (page.status_code, page.heading) == (404, "Такой страницы нет")
    assert page.click("На главную").heading == "Вход"


def test_health_checks(world):
    http = world.browser().http
    assert [http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_the_api_sets_no_cookie_in_a_browser_that_has_one(world):
    browser = world.browser()
    assert "Set-Cookie" in browser.get("/").response.headers
    answer = browser.http.get("/api/v1/companies/my/agent-invitations")
    assert (answer.status_code, answer.headers.get("Set-Cookie")) == (401, None)
