"""The tour of an agency's other tools: Bitrix24, a site's form, and an app that misbehaves."""

from contextlib import ExitStack, contextmanager
from datetime import timedelta
from urllib.parse import urlsplit

from playwright.sync_api import expect

from portal.core import clock
from tests.browser.steps import follow, go_to, press, see_heading, sign_in
from tests.support.apps import CALLBACK, Client
from tests.support.bitrix24 import running_bitrix24
from tests.support.crm import ConnectedCrm
from tests.support.fake_provider import Reply, fake_provider
from tests.support.offices import office
from tests.support.staff import pause
from tests.support.team import MEMBERS, remove

SCRIPT = "text/javascript"
LONG_NAME = "Александра Константинопольская-Преображенская"


def connecting_tools(site, open_tab):
    site.configure(webhooks_allow_private=True)
    agency, tab = site.company("Этажи у моря", owner_name="Нина Титова"), open_tab()
    sign_in(tab, site, agency.owner.phone)
    with running_bitrix24() as b24, ExitStack() as trips:

        def travel(**span):
            trips.enter_context(clock.set_back(-timedelta(**span)))

        crm = ConnectedCrm(site, agency, b24, travel)
        for part in (_matching, _syncing):
            for name in part(site, agency, crm, tab):
                yield name, tab
        for part in (_hooking_up_a_form, _minding_an_app, _looking_it_all_over):
            for name in part(site, agency, tab):
                yield name, tab


def type_an_email(site, agency, person, email):
    """As a manager does, so that it waits for an owner's approval."""
    manager = site.api(site.member(agency, agency.manager_role_id, name="Олег Зайцев"), agency)
    assert manager.patch(f"{MEMBERS}/{person.id}", email=email).status_code == 200


@contextmanager
def deaf_app(site, agency):
    """An app whose server answers every call with an error."""
    served_at = site.settings.base_url
    with fake_provider() as server:
        server.always(Reply(status=503))
        app = Client(
            site,
            agency,
            name="База объектов",
            redirectUris=[CALLBACK, f"{server.url}/callback"],
            backchannelLogoutUri=f"{server.url}/logout",
        )
        site.configure(base_url=served_at)  # a Client moves it
        app.server = server
        yield app


def fail_a_logout(site, agency, app, name):
    browser = site.browser(site.member(agency, name=name))
    app.revoke(app.sign_in(browser)["access_token"])
    site.work()


def give_up_on_logouts(site):
    site.rows("UPDATE integrations.app_logouts SET due_at = NULL")


def _matching(site, agency, crm, tab):
    b24 = crm.b24
    for name in ("Центр", "Север"):
        office(site, agency, name)
    b24.add_department("Центр")
    anna, boris = crm.hire(), crm.hire("Борис Ким", None)
    vera, gleb = crm.hire("Вера Павлова", None), crm.hire("Глеб Тихонов", None)
    crm.hire(LONG_NAME, "aleksandra.konstantinopolskaya@example.com")
    b24.add_user(NAME="Анна", LAST_NAME="Иванова", EMAIL="anna@example.com", WORK_PHONE=anna.phone)
    b24.add_user(NAME="Олег", LAST_NAME="Сафин", PERSONAL_MOBILE=boris.phone)
    b24.add_user(NAME="Вера", LAST_NAME="Павлова", PERSONAL_MOBILE=vera.phone)
    pause(site.owner_api(agency), vera)
    type_an_email(site, agency, gleb, "gleb.tikhonov@example.com")

    go_to(tab, "Интеграции")
    yield "integrations-none"
    follow(tab, "Подключить")
    yield "bitrix24-connect"
    tab.get_by_label("Адрес вебхука").fill(b24.webhook_url)
    b24.is_admin = False
    press(tab, "Проверить и сохранить")
    tab.locator(".fault").wait_for()
    yield "bitrix24-connect-error"
    b24.is_admin = True
    press(tab, "Проверить и сохранить")
    see_heading(tab, "Сопоставление с Битрикс24")
    yield "bitrix24-matches"
    follow(tab, "Проверить адреса")
    yield "emails"
    tab.get_by_label("gleb.tikhonov@example.com").check()
    press(tab, "Одобрить отмеченные")
    tab.get_by_text("Одобрено адресов: 1").wait_for()
    yield "emails-none"
    tab.goto(crm.url)
    yield "bitrix24-not-started"
    follow(tab, "Сопоставление")
    tab.get_by_label(LONG_NAME).check()
    press(tab, "Сохранить и запустить")
    see_heading(tab, "Битрикс24")
    crm.work()
    tab.goto(f"{crm.url}/people/{anna.id}")
    yield "bitrix24-person"
    tab.goto(f"{crm.url}/people/{boris.id}")
    yield "bitrix24-person-unmatched"


def _syncing(site, agency, crm, tab):
    newcomer, leaver = crm.hire("Дарья Мишина", None), crm.hire("Егор Юдин", "egor@example.com")
    crm.work()
    tab.goto(crm.url)
    yield "bitrix24"
    tab.goto(f"{agency.url}/team/{newcomer.id}")
    yield "member-in-bitrix24"
    tab.goto(f"{crm.url}/not-dismissed")
    yield "bitrix24-all-dismissed"

    crm.b24.expire_webhook()
    remove(site.owner_api(agency), leaver)
    crm.work()
    tab.reload()
    yield "bitrix24-not-dismissed"
    follow(tab, "Подключение")
    yield "bitrix24-failing"
    follow(tab, "Изменить или отключить")
    tab.get_by_text("Отключить Битрикс24…").click()
    yield "bitrix24-address"


def _hooking_up_a_form(site, agency, tab):
    def send(**fields):
        site.app.test_client().post(path, data=fields)

    tab.goto(f"{agency.url}/invitations/waiting")
    yield "leads-none"
    go_to(tab, "Интеграции")
    follow(tab, "Новый хук")
    tab.get_by_label("Название").fill("Анкета на сайте")
    yield "hook-new"
    press(tab, "Создать хук")
    path = urlsplit(tab.locator("#secret").input_value()).path
    yield "hook-made"
    follow(tab, "Готово, адрес сохранён")
    yield "hook-no-calls"
    send(Как_вас_зовут=LONG_NAME, Ваш_номер="8 916 000-07-01")
    tab.get_by_label("Телефон").wait_for()  # it comes by the poll
    yield "hook-no-phone"
    tab.get_by_label("Телефон").select_option("Ваш_номер")
    tab.get_by_label("Имя").select_option("Как_вас_зовут")
    press(tab, "Сохранить")
    tab.get_by_text("Сохранено").wait_for()
    for name, phone in [
        ("Дильноза Юсупова", "+998 90 123-45-67"),
        ("Жанна Ким", "8 916 000-07"),
        *[("Захар Ильин", "8 916 000-07-02")] * 2,
    ]:
        send(Как_вас_зовут=name, Ваш_номер=phone)
    tab.reload()
    yield "hook"
    follow(tab, "Изменить")
    tab.get_by_text("Удалить хук…").click()
    yield "hook-settings"
    tab.goto(f"{agency.url}/invitations/waiting")
    tab.get_by_text("Не приглашать никого").click()
    yield "leads"


def _minding_an_app(site, agency, tab):
    with deaf_app(site, agency) as app:
        tab.route(
            script := "**/send-at-once*", lambda route: route.fulfill(body="", content_type=SCRIPT)
        )
        callback = f"{app.server.url}/callback"
        tab.goto(app.url(response_mode="form_post", redirect_uri=callback))
        press(tab, "Разрешить и войти")
        see_heading(tab, "Вернуться в приложение")
        yield "back-to-the-app"
        tab.unroute(script)
        app.server.reply(Reply())
        tab.reload(wait_until="commit")
        tab.wait_for_url(callback)  # with its script, the page goes on by itself
        assert "code" in app.server.requests[0].form

        fail_a_logout(site, agency, app, "Ирина Панова")
        site.browser().get(app.url(redirect_uri="https://crm.example.com/auth/openid/callback"))
        tab.goto(f"{agency.url}/integrations/apps/{app.id}")
        yield "app-failing"
        follow(tab, "Настройки приложения")
        tab.get_by_label("Какую почту").select_option("Member")
        tab.get_by_label("Адреса после выхода").fill("https://crm.example.com/bye")
        yield "app-settings-unfolded"
        press(tab, "Сохранить")
        see_heading(tab, "База объектов")
        type_an_email(site, agency, site.member(agency), "kirill@example.com")
        give_up_on_logouts(site)
        tab.reload()
        yield "app-lost-logouts"


def _looking_it_all_over(site, agency, tab):
    go_to(tab, "Обзор")
    expect(tab.locator(".to-do > li")).to_have_count(3)
    yield "overview-with-tools"
    go_to(tab, "Интеграции")
    yield "integrations-with-tools"
