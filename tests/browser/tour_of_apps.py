"""The tour of sign-in to apps: an owner registers one, and people come from the demo's sample."""

from contextlib import ExitStack, contextmanager

from portal.cli.demo.crm import serving_sample_app
from portal.companies.access import Actor
from tests.browser.steps import enter_code, follow, press, see_heading, sign_in


@contextmanager
def sample_app_of(site, company):
    owner = Actor(company.owner.id, company.id)
    with ExitStack() as running:
        with site.app.app_context():
            url = running.enter_context(serving_sample_app(owner, site.settings.base_url))
        yield url


def signing_in_to_an_app(site, open_tab):
    agency, tab = site.company("Маяк", owner_name="Нина Титова"), open_tab()
    for part in (_registering, _coming_from_the_app):
        for name in part(site, agency, tab):
            yield name, tab


def _registering(site, agency, tab):
    sign_in(tab, site, agency.owner.phone)
    tab.goto(f"{agency.url}/integrations")
    follow(tab, "Новое приложение")
    tab.get_by_label("Название").fill("Сайт")
    tab.get_by_label("Адреса возврата").fill("callback")
    press(tab, "Добавить приложение")
    yield "app-new-error"
    tab.get_by_label("Адреса возврата").fill(f"{site.settings.base_url}/callback")
    press(tab, "Добавить приложение")
    tab.get_by_text("Создать новый секрет…").click()
    yield "app"
    follow(tab, "Настройки приложения")
    tab.get_by_text("Удалить приложение…").click()
    yield "app-settings"
    tab.goto("/oauth/logout")
    yield "app-logout"
    press(tab, "Да, выйти")
    see_heading(tab, "Вход")


def _coming_from_the_app(site, agency, tab):
    person = site.user(name="Анна Иванова")
    site.member(site.company(), person=person)
    tab.goto("/oauth/authorize?client_id=nobody")
    yield "app-wrong-request"
    with sample_app_of(site, agency) as url:
        tab.goto(url)
        yield "app-sign-in"
        tab.get_by_label("Мобильный телефон").fill(person.phone)
        press(tab, "Получить код")
        enter_code(tab, site, person.phone)
        see_heading(tab, "Войти в «CRM» не получится")
        yield "app-no-way-in"
        site.member(agency, person=person)
        tab.reload()
        yield "app-consent"
        press(tab, "Разрешить и войти")
        see_heading(tab, "Вы вошли: Анна Иванова")
        yield "sample-app"
    tab.goto("/account")
    yield "account-apps"
