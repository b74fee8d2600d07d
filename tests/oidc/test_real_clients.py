"""Clients that we did not write sign a member in, in Chromium, and shut a removed one out."""

from urllib.parse import urlencode

import pytest

from portal.oidc.protocol.flows import RefreshedIdToken
from tests.browser.steps import enter_code, press, see_heading
from tests.support.api import COMPANY
from tests.support.apps import Client
from tests.support.chromium import in_chromium
from tests.support.fake_provider import Reply, fake_provider
from tests.support.keycloak import running_keycloak
from tests.support.live import live_server
from tests.support.real_clients import behind_apache, behind_oauth2_proxy, in_django
from tests.support.waiting import eventually

SIGN_IN = "Вход в «CRM»"
SHUT_OUT = "Войти в «CRM» не получится"
REFRESH_OFTEN = "--cookie-refresh=1s"


@pytest.fixture
def site(world):
    with live_server(world.app) as url:
        world.configure(base_url=url, webhooks_allow_private=True)
        yield world


def prove_phone(tab, site, phone):
    see_heading(tab, SIGN_IN)
    tab.get_by_label("Мобильный телефон").fill(phone)
    press(tab, "Получить код")
    enter_code(tab, site, phone)


def sign_in(tab, site, crm, person):
    tab.goto(crm)
    prove_phone(tab, site, person.phone)
    press(tab, "Разрешить и войти")
    see_heading(tab, "CRM")


def passed_on(tab):
    """The headers that the CRM got."""
    see_heading(tab, "CRM")
    lines = tab.locator("pre").inner_text().splitlines()
    return dict(line.partition(": ")[::2] for line in lines)


def reloaded(tab):
    tab.reload()
    return tab.locator("body").inner_text()


def remove(site, agency, person):
    removed = site.owner_api(agency).call("DELETE", f"{COMPANY}/members/{person.id}")
    assert removed.status_code == 204


@in_chromium
def test_apache_lets_an_invitee_in_and_the_back_channel_shuts_them_out(tab, site, agency):
    phone = site.phone()
    site.invite(agency, phone, externalId="lead-7")
    with behind_apache(site, agency) as crm:
        tab.goto(f"{crm}/deals?page=2")
        prove_phone(tab, site, phone)
        tab.get_by_label("Ваши имя и фамилия").fill("Борис")
        press(tab, "Принять приглашение")
        press(tab, "Разрешить и войти")

        headers, boris = passed_on(tab), site.user(phone)
        claims = [headers[f"oidc_claim_{name}"] for name in ("sub", "external_id", "roles")]
        assert claims == [str(boris.id), "lead-7", "agent"]
        assert tab.url == f"{crm}/deals?page=2"

        remove(site, agency, boris)
        assert str(boris.id) in reloaded(tab)  # Apache does not ask: it has to be told
        site.work()
        assert SHUT_OUT in reloaded(tab)


@in_chromium
def test_signing_out_at_apache_signs_out_of_the_portal_and_a_code_leads_back_in(
    tab, site, agency, anna
):
    with behind_apache(site, agency) as crm:
        sign_in(tab, site, crm, anna)

        tab.goto(f"{crm}/callback?logout={crm}/")
        press(tab, "Да, выйти")  # Apache has revoked its token first, so the portal asks
        prove_phone(tab, site, anna.phone)  # allowed already, so this form ends at the app

        assert passed_on(tab)["oidc_claim_sub"] == str(anna.id)


@in_chromium
def test_oauth2_proxy_follows_a_members_roles_until_they_are_removed(tab, site, agency, anna):
    with behind_oauth2_proxy(site, agency, REFRESH_OFTEN) as crm:
        sign_in(tab, site, crm, anna)
        headers = passed_on(tab)
        assert headers["x-forwarded-user"] == str(anna.id)
        assert headers["x-forwarded-groups"] == "agent"

        api = site.owner_api(agency)
        role = api.post(f"{COMPANY}/roles", {"name": "Наставник", "permissions": []}).json
        api.call("PUT", f"{COMPANY}/members/{anna.id}/roles", {"roleIds": [role["roleId"]]})
        eventually(lambda: f"x-forwarded-groups: {role['code']}" in reloaded(tab))
        (grant,) = site.rows("SELECT generation FROM integrations.app_grants")
        assert grant.generation > 1  # by a refresh, and not by another sign-in

        remove(site, agency, anna)
        eventually(lambda: SHUT_OUT in reloaded(tab))


@in_chromium
def test_oauth2_proxy_keeps_someone_it_never_refreshed_only_while_the_id_token_lasts(
    tab, site, agency, anna, monkeypatch
):
    monkeypatch.setattr(RefreshedIdToken, "DEFAULT_EXPIRES_IN", 15)
    with behind_oauth2_proxy(site, agency, REFRESH_OFTEN) as crm:
        sign_in(tab, site, crm, anna)

        remove(site, agency, anna)

        eventually(lambda: SHUT_OUT in reloaded(tab))


@in_chromium
def test_django_signs_a_member_in_with_no_setting_but_the_addresses(tab, site, agency, anna):
    with in_django(site, agency) as crm:
        sign_in(tab, site, f"{crm}/oidc/authenticate/", anna)

        assert tab.locator("pre").inner_text() == f"{anna.id}@agent-portal.invalid"


@pytest.fixture
def callback():
    """An app's own page, at another site than the portal's."""
    with fake_provider() as server:
        server.always(Reply("<h1>CRM</h1>", headers=(("Content-Type", "text/html"),)))
        server.address = f"{server.url.replace('127.0.0.1', 'localhost')}/callback"
        yield server


@in_chromium
def test_a_form_post_goes_back_by_itself(tab, site, agency, anna, callback):
    url = site.settings.base_url
    app = Client(site, agency, redirectUris=[callback.address])
    site.configure(base_url=url)

    asked = app.url(response_mode="form_post", redirect_uri=callback.address)
    sign_in(tab, site, url + asked, anna)

    code = callback.requests[0].form["code"]
    assert app.redeem(code, redirect_uri=callback.address).status_code == 200


@in_chromium
def test_keycloak_brokers_a_sign_in_and_ends_it_when_the_member_is_removed(
    tab, site, agency, anna, callback, tmp_path
):
    site.configure(base_url=(portal := site.settings.base_url.replace("127.0.0.1", "localhost")))
    with running_keycloak(tmp_path / "keycloak.log") as keycloak:
        fields = {
            "name": "CRM",
            "redirectUris": [f"{keycloak.issuer}/broker/portal/endpoint"],
            "backchannelLogoutUri": f"{keycloak.issuer}/protocol/openid-connect/logout/"
            "backchannel-logout",
        }
        made = site.owner_api(agency).post(f"{COMPANY}/apps", fields).json
        config = {
            "issuer": portal,
            "authorizationUrl": f"{portal}/oauth/authorize",
            "tokenUrl": f"{portal}/oauth/token",
            "userInfoUrl": f"{portal}/oauth/userinfo",
            "jwksUrl": f"{portal}/oauth/keys",
            "useJwksUrl": "true",
            "validateSignature": "true",
            "clientId": made["clientId"],
            "clientSecret": made["clientSecret"],
            "clientAuthMethod": "client_secret_post",
            "defaultScope": "openid profile email",
        }
        keycloak.create_realm(
            identityProviders=[{"alias": "portal", "providerId": "oidc", "config": config}],
            clients=[{"clientId": "crm", "publicClient": True, "redirectUris": [callback.address]}],
        )
        asked = {"client_id": "crm", "response_type": "code", "kc_idp_hint": "portal"}
        query = urlencode(asked | {"redirect_uri": callback.address})

        sign_in(tab, site, f"{keycloak.issuer}/protocol/openid-connect/auth?{query}", anna)

        (user,) = keycloak.read("/users")
        known = [user[name] for name in ("username", "firstName", "lastName")]
        assert known == [str(anna.id), "Анна", "Иванова"]
        assert len(keycloak.read(f"/users/{user['id']}/sessions")) == 1
        remove(site, agency, anna)
        site.work()
        assert keycloak.read(f"/users/{user['id']}/sessions") == []
