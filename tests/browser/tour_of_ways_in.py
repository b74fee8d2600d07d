"""The tour of the ways in without an SMS: a call, the platform's sign-in, and passkeys."""

from datetime import timedelta

from playwright.sync_api import expect

from portal.core import clock
from tests.browser.steps import as_localhost, follow, press, see_heading, sign_in
from tests.signin.stand_ins import BY_CALL, HELP, Switchboard
from tests.support.fake_provider import Reply, fake_provider
from tests.support.passkeys import ADD, stored_passkey
from tests.support.platform_provider import BUTTON, platform_provider


def without_an_sms(site, open_tab):
    with as_localhost(site):
        tab = open_tab()
        for part in (_calling, _through_the_platform, _keeping_passkeys):
            for name in part(site, tab):
                yield name, tab


def _calling(site, tab):
    with fake_provider() as server:
        Switchboard(server)
        site.configure(call_in_url=server.url, call_in_api_key=Switchboard.KEY)
        tab.goto("/sign-in")
        tab.get_by_label("Мобильный телефон").fill(site.user().phone)
        press(tab, "Получить код")
        follow(tab, HELP)
        see_heading(tab, HELP)
        yield "no-code"
        with clock.set_back(-timedelta(seconds=61)):  # one may ask once a minute
            press(tab, BY_CALL)
            expect(tab.get_by_text("Получаем номер")).to_be_visible()
            site.work()
            expect(tab.get_by_text("Никогда не звоните")).to_be_visible()
            yield "call"


def _through_the_platform(site, tab):
    with platform_provider(site) as provider:
        provider.instead["openid-configuration"] = Reply(status=503)
        tab.goto("/sign-in")
        yield "sign-in-with-a-platform"
        follow(tab, BUTTON)
        see_heading(tab, "Войти не удалось")
        yield "platform-is-down"


def _keeping_passkeys(site, tab):
    person = site.user(name="Анна Иванова")
    sign_in(tab, site, person.phone)
    tab.goto("/account")
    follow(tab, ADD)
    see_heading(tab, ADD)
    yield "passkey-form"
    tab.goto(f"/account/passkeys/{stored_passkey(site, person)}")
    yield "passkey"
    tab.goto("/account/proof")
    yield "passkey-proof"
