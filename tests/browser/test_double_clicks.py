"""Every form, pressed twice, ends as it does when pressed once."""

import re

from flask import request, request_finished
from playwright.sync_api import expect

from portal.accounts.sign_in_links import issue_sign_in_link
from portal.companies.models import OWNER_ROLE_ID
from portal.invitations.links import short_id
from portal.workflows.operating.staff import set_up_link
from tests.browser.steps import follow
from tests.browser.tour_of_the_console import FOUNDER, OPERATOR, a_logo
from tests.support.databases import empty_tables
from tests.support.fake_provider import Reply, fake_provider
from tests.support.team import set_roles

OWNER, ANNA, MOVED = "+79123456701", "+79123456702", "+79123456703"
GAPS_MS = {"once": None, "fast": 30, "slowly": 300}

STORED = """
SELECT (SELECT count(*) FROM identity.events), (SELECT count(*) FROM identity.sessions),
    (SELECT count(*) FROM identity.operator_log),
    (SELECT count(*) FROM identity.import_drafts WHERE to_send > 0),
    (SELECT count(*) FROM notifications.sms_messages WHERE kind <> 'Invitation'),
    (SELECT count(*) FROM integrations.webhook_deliveries WHERE event_row_id IS NULL)
"""


class Clicker:
    def __init__(self, site, tab, gap_ms):
        self.site, self.tab, self.gap_ms, self.trail = site, tab, gap_ms, []

    def press(self, label):
        tab = self.tab
        button = tab.get_by_role("button", name=re.compile(f"^{label}")).first
        button.click(trial=True)  # waits until it can be pressed
        box = button.bounding_box()
        spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        tab.evaluate("document.querySelector('main').dataset.old = ''")
        tab.mouse.click(*spot)
        if self.gap_ms:
            tab.wait_for_timeout(self.gap_ms)
            tab.mouse.click(*spot)
        expect(tab.locator("main:not([data-old]) h1")).to_be_visible()
        tab.wait_for_load_state()
        shown = tab.locator("h1, main .notice, .fault").all_inner_texts()
        words = re.sub(r"\d", "", " ".join(shown))
        self.trail.append((label, words, tuple(*self.site.rows(STORED))))

    def fill(self, label, text):
        self.tab.get_by_label(label).fill(text)

    def enter_code(self, phone):
        self.fill("Код из SMS", self.site.last_code(phone))
        self.press("Продолжить")


def signing_in(site, me, agency, travel):
    me.tab.goto("/")
    me.press("English")
    me.press("Русский")
    me.fill("Мобильный телефон", OWNER)
    me.press("Получить код")
    me.enter_code(OWNER)


def inviting(site, me, agency, travel):
    tab = me.tab
    for number in range(8):
        site.invite(agency, inviteeName=f"Агент {number}")
    follow(tab, "Пригласить")
    me.fill("Мобильный телефон", ANNA)
    me.press("Продолжить")
    me.press("Отправить приглашение")
    me.press("Отозвать: Агент 7")
    me.press("Отозвать: Агент 6")  # while a notice is showing
    tab.get_by_label("Выбрать: Агент 5").check()
    me.press("Отозвать выбранные")
    me.press("Отозвать")
    site.work()
    travel(minutes=2)
    follow(tab, "Агент 4")
    me.press("Повторить SMS")
    me.press("Отозвать")
    me.press("Пригласить снова")

    follow(tab, "Загрузить список")
    me.fill("Или вставьте список", "Вера;89160000201;89160000301")
    me.press("Продолжить")
    tab.get_by_label("Телефон", exact=True).select_option("1")
    me.press("Взять эти столбцы")
    me.press("Отправить 1 приглашение")


def running_the_team(site, me, agency, travel):
    tab, boris = me.tab, site.member(agency, name="Борис")
    tab.goto(f"{agency.url}/roles/new")
    me.fill("Название", "Стажёр")
    me.press("Сохранить")
    tab.goto(f"{agency.url}/team/{boris.id}")
    tab.get_by_label("Стажёр").check()
    me.press("Сохранить роли")
    tab.goto(f"{agency.url}/team/{boris.id}/remove")
    me.press("Исключить из команды")
    follow(tab, "Роли")
    follow(tab, "Стажёр")
    tab.get_by_text("Убрать роль в архив…").click()
    me.press("Убрать в архив")
    follow(tab, "Настройки")
    me.fill("Название компании", "Дом у моря")
    me.press("Сохранить")


def integrating(site, me, agency, travel):
    tab = me.tab
    tab.goto(f"{agency.url}/integrations/keys/new")
    me.fill("Название", "CRM")
    me.press("Создать ключ")
    follow(tab, "Интеграции")
    tab.get_by_label("Отозвать: CRM").click()
    me.press("Отозвать ключ")
    with fake_provider() as crm:
        crm.always(Reply(status=204))
        follow(tab, "Новый вебхук")
        me.fill("Адрес", crm.url)
        me.press("Сохранить")
        site.invite(agency)
        site.work()
        for label in ("Отправить тест", "Выключить", "Повторить", "Включить"):
            me.press(label)
        tab.get_by_text("Показать секрет для подписи…").click()
        me.press("Заменить секрет")
        follow(tab, "Изменить")
        tab.get_by_text("Удалить вебхук…").click()
        me.press("Удалить")


def own_account(site, me, agency, travel):
    tab = me.tab
    site.browser(agency.owner)
    tab.goto("/account")
    me.fill("Ваши имя и фамилия", "Ольга Петрова")
    me.press("Сохранить")
    me.press("Завершить")
    tab.goto("/account/phone")
    me.fill("Новый мобильный телефон", MOVED)
    me.press("Получить код")
    me.enter_code(OWNER)
    me.enter_code(MOVED)
    set_roles(site.owner_api(agency), site.member(agency), OWNER_ROLE_ID)
    tab.goto(f"/account/leave/{agency.id}")
    tab.get_by_label("Оставить эти приглашения").check()
    me.press("Покинуть компанию")
    me.press("Выйти на всех")
    with site.transaction():
        link = issue_sign_in_link(agency.owner.id)
    tab.goto(link)
    me.press("Продолжить")
    me.press("Выйти")


def answering(site, me, agency, travel):
    tab = me.tab
    first, second = (f"/i/{short_id(site.invite(site.company(), ANNA))}" for _ in range(2))
    tab.goto(f"{first}/not-me")
    me.press("Да, не присылать SMS")
    tab.goto(first)
    me.press("Получить код")
    me.enter_code(ANNA)
    me.press("Разрешить SMS")
    me.fill("Ваши имя и фамилия", "Анна")
    me.press("Принять приглашение")
    tab.goto(second)
    me.press("Отклонить$")


def starting(site, me, agency, travel):
    tab = me.tab
    me.press("Выйти")
    tab.goto(f"/i/{short_id(site.invite(site.company('Квартал')))}/report")
    me.press("Отправить жалобу")
    tab.goto("/start")
    me.fill("Мобильный телефон", FOUNDER)
    me.press("Получить код")
    me.enter_code(FOUNDER)
    me.fill("Ваши имя и фамилия", "Марина")
    me.fill("Название агентства", "Свой дом")
    me.press("Создать агентство")
    tab.goto(tab.url.replace("/invite", "/settings/profile"))
    tab.get_by_label("Логотип").set_input_files(a_logo())
    me.press("Загрузить логотип")
    me.press("Убрать логотип")
    me.fill("Сайт", "example.com")
    me.press("Сохранить")
    me.press("Запросить проверку")


def operating(site, me, agency, travel):
    tab = me.tab
    with site.transaction():
        link = set_up_link()
    tab.goto(link)
    me.fill("Ваши имя и фамилия", "Павел")
    me.fill("Мобильный телефон", OPERATOR)
    me.press("Стать оператором")
    me.press("Отправить тестовое SMS")
    tab.goto("/operator")
    follow(tab, "Квартал")
    me.press("Отметить рассмотренными")
    tab.goto("/operator")
    follow(tab, "Свой дом")
    me.fill("Или откажите", "Нет сайта")
    me.press("Отказать")
    me.press("Подтвердить компанию")
    me.fill("Приглашений в день", "50")
    me.press("Сохранить лимит")
    me.fill("Причина приостановки", "Долг")
    me.press("Приостановить")
    me.press("Снять приостановку")
    tab.get_by_text("Добавить владельца…").click()
    me.fill("Мобильный телефон", site.phone())
    me.press("Добавить владельца")

    travel(minutes=11)
    tab.goto("/operator/people")
    me.fill("Мобильный телефон", FOUNDER)
    me.press("Найти")
    follow(tab, "Ссылка для входа")
    me.press("Получить код")
    me.enter_code(OPERATOR)
    me.fill("Причина", "Просьба")
    me.press("Выдать ссылку")
    follow(tab, "Изменить номер")
    me.fill("Новый мобильный телефон", site.phone())
    me.fill("Причина", "Просьба")
    me.press("Перенести")
    follow(tab, "Удалить данные")
    me.fill("Причина", "Просьба")
    me.press("Удалить данные")

    tab.goto("/operator/companies/new")
    me.fill("Название компании", "Проба")
    me.fill("Мобильный телефон владельца", OPERATOR)
    me.press("Создать компанию")
    tab.goto(tab.url.replace("/operator/companies/", "/c/") + "/settings/close")
    me.fill("Для подтверждения", "Проба")
    me.press("Закрыть компанию")


PARTS = (
    signing_in,
    inviting,
    running_the_team,
    integrating,
    own_account,
    answering,
    starting,
    operating,
)


def test_every_form_pressed_twice_ends_as_when_pressed_once(serve, open_tab, travel):
    site, trails = serve(), {}
    site.configure(webhooks_allow_private=True, signup=True)
    not_pressed = {
        rule.endpoint
        for rule in site.app.url_map.iter_rules()
        if "POST" in rule.methods and not rule.endpoint.startswith(("api.", "sms_reports."))
    }

    def note(app, **_):
        if request.method == "POST":
            not_pressed.discard(request.endpoint)

    request_finished.connect(note, site.app)
    for how, gap_ms in GAPS_MS.items():
        empty_tables(site.app)
        agency = site.company("Дом у реки", owner=site.user(OWNER, "Ольга"))
        me = Clicker(site, open_tab(site), gap_ms)
        for part in PARTS:
            part(site, me, agency, travel)
        trails[how] = me.trail

    assert not_pressed == set()
    assert trails["fast"] == trails["once"]
    assert trails["slowly"] == trails["once"]
