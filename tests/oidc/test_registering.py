import pytest

from portal.oidc.registry import MAX_APPS
from tests.support.api import COMPANY, ApiClient, problem
from tests.support.apps import CALLBACK, Client, error_of, stored

APPS = f"{COMPANY}/apps"
FIELDS = {"name": "CRM", "redirectUris": [CALLBACK]}
REGISTER, REPLACE = "Добавить приложение", "Заменить секрет"


@pytest.fixture
def owners(world, agency):
    return world.browser(agency.owner)


@pytest.fixture
def form(agency, owners):
    return owners.get(f"{agency.url}/integrations").click("Новое приложение")


@pytest.fixture
def page(agency, crm, owners):
    return owners.get(f"{agency.url}/integrations/apps/{crm.id}")


def shown(page, what):
    box = page.html.find(id=what)
    return box and (box.get("value") or box.text)


def test_what_the_page_shows_signs_a_member_in_and_the_secret_is_shown_once(
    world, crm, browser, form
):
    page = form.submit(REGISTER, **FIELDS)
    crm.id, crm.secret = shown(page, "client-id"), shown(page, "secret")

    assert crm.verified(crm.sign_in(browser)["id_token"])["iss"] == shown(page, "issuer")
    later = page.client.get(page.url.replace("new", crm.id))
    assert shown(later, "client-id") == crm.id
    assert crm.secret not in later.response.text
    assert crm.secret not in f"{stored(world, 'apps')}{world.events()}"


@pytest.mark.parametrize("at_the_same_time", [False, True])
def test_a_double_tap_makes_one_app_and_shows_its_secret(world, form, at_the_same_time):
    page = form.double_tap(REGISTER, at_the_same_time=at_the_same_time, **FIELDS)

    assert shown(page, "secret")
    assert len(stored(world, "apps")) == 1


@pytest.mark.parametrize("meanwhile", ["a minute", "a new secret"])
def test_sending_the_form_again_leads_to_the_app_that_it_made(world, form, travel, meanwhile):
    first = form.submit(REGISTER, **FIELDS)
    if meanwhile == "a minute":
        travel(minutes=1)
    else:
        first.submit(REPLACE)
    before = stored(world, "apps")

    again = form.submit(REGISTER, **FIELDS)
    assert (shown(again, "client-id"), shown(again, "secret")) == (shown(first, "client-id"), None)
    assert stored(world, "apps") == before


def test_a_form_changed_after_back_makes_another_app(world, form):
    first = form.submit(REGISTER, **FIELDS)
    second = form.submit(REGISTER, **FIELDS | {"name": "Сайт"})

    assert second.heading == "Сайт"
    assert shown(first, "secret") != shown(second, "secret")


def test_an_old_form_does_not_bring_a_deleted_app_back(world, form):
    form.submit(REGISTER, **FIELDS).click("Настройки приложения").double_tap("Удалить")

    assert form.submit(REGISTER, **FIELDS).path.endswith("/integrations")
    assert [bool(app.deleted_at) for app in stored(world, "apps")] == [True]


def test_a_refused_form_keeps_what_was_typed(world, form):
    page = form.submit(REGISTER, name="CRM", redirectUris="http://crm.example.com/callback")

    assert (page.status_code, page.value("name")) == (400, "CRM")
    assert [box["name"] for box in page.html.select("[aria-invalid=true]")] == ["redirectUris"]
    assert stored(world, "apps") == []


def test_a_new_secret_ends_the_old_one_and_an_old_page_cannot_end_the_new(crm, browser, page):
    tokens, old_tab = crm.sign_in(browser), page.client.get(page.url)

    secret = shown(page.double_tap(REPLACE), "secret")
    assert error_of(crm.refresh(tokens)) == (401, "invalid_client")

    assert shown(old_tab.submit(REPLACE), "secret") is None
    crm.secret = secret
    assert not crm.is_shut_out(tokens)


def test_an_edit_takes_effect_and_an_old_tab_does_not_undo_it(world, crm, browser, page):
    one, two = page.click("Настройки приложения"), page.click("Настройки приложения")

    one.double_tap("Сохранить", redirectUris=f"{CALLBACK}2")
    assert two.submit("Сохранить", name="Другое").status_code == 409
    assert browser.get(crm.url()).status_code == 400
    assert crm.code(browser, redirect_uri=f"{CALLBACK}2")


def test_the_api_lists_without_the_secret_and_deletes(world, agency, crm):
    api = world.owner_api(agency)

    listed = api.get(APPS)
    assert [app["clientId"] for app in listed.json["items"]] == [crm.id]
    assert crm.secret not in listed.text
    assert api.call("DELETE", f"{APPS}/{crm.id}").status_code == 204
    assert problem(api.call("DELETE", f"{APPS}/{crm.id}")) == (404, "IDENTITY_APP_NOT_FOUND")
    assert api.get(APPS).json["items"] == []


def test_bad_input_gets_a_field_error(world, agency):
    api = world.owner_api(agency)
    addresses = [
        *("http://crm.example.com/", "http://localhost.example.com/", "javascript:alert(1)"),
        *("https://*.example.com/", f"{CALLBACK}#a", "https://a@example.com/", "/callback"),
        *(f"{CALLBACK}\0", "https://дом.рф/", "https://crm..example.com/", "https://a[b/"),
        f"https://{'a' * 64}.example.com/",
    ]
    for field, value in (
        *(("redirectUris", [address]) for address in addresses),
        ("redirectUris", []),
        ("redirectUris", [f"{CALLBACK}{n}" for n in range(11)]),
        ("name", " "),
        ("homeUrl", "javascript:alert(1)"),
        ("homeUrl", "https://crm..example.com/"),
        ("backchannelLogoutUri", "http://crm.example.com/logout"),
        ("backchannelLogoutUri", "https://localhost/logout"),
    ):
        refused = api.post(APPS, FIELDS | {field: value})
        assert (refused.status_code, field in refused.text) == (400, True), value
    assert stored(world, "apps") == []


def test_loopback_may_have_http_and_a_company_has_ten_apps(world, agency):
    for host in (["localhost", "127.0.0.1", "[::1]"] * MAX_APPS)[:MAX_APPS]:
        Client(world, agency, redirectUris=[f"http://{host}:4180/callback"])

    assert world.owner_api(agency).post(APPS, FIELDS).status_code == 400
    assert len(stored(world, "apps")) == MAX_APPS


def test_only_an_owner_of_the_company_changes_its_apps(world, agency, crm):
    role_id = world.role(agency, "identity.users.manage", "identity.integrations.manage")
    deputy, before = world.member(agency, role_id), stored(world, "apps")
    scopes = {"name": "Key", "scopes": ["members:write"]}
    key = world.owner_api(agency).post(f"{COMPANY}/api-keys", scopes).json["apiKey"]

    for api in (world.api(deputy, agency), ApiClient(world.app, key)):
        assert api.post(APPS, FIELDS).status_code == 403
        assert api.call("DELETE", f"{APPS}/{crm.id}").status_code == 403
    stranger = world.company()
    assert world.owner_api(stranger).call("DELETE", f"{APPS}/{crm.id}").status_code == 404
    assert (
        world.browser(stranger.owner).get(f"{stranger.url}/integrations/apps/{crm.id}").status_code
        == 404
    )
    deputys = world.browser(deputy)
    page = deputys.get(f"{agency.url}/integrations/apps/{crm.id}")
    assert shown(page, "client-id") == crm.id
    assert REPLACE not in page.text
    for path in ("new", *(f"{crm.id}/{action}" for action in ("settings", "secret", "delete"))):
        assert deputys.post(f"{agency.url}/integrations/apps/{path}", FIELDS).status_code == 403
    assert stored(world, "apps") == before
