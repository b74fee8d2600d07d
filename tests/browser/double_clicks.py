"""Every form, pressed twice, ends as it does when pressed once."""

import re
import time
from urllib.parse import urlsplit

from flask import request, request_finished
from playwright.sync_api import expect

from portal.accounts.sign_in_links import issue_sign_in_link
from portal.console.operators import set_up_link
from portal.invitations.links import short_id
from tests.browser.steps import (
    NO_AUTOFILL,
    as_localhost,
    follow,
    open_menu,
    plug_in,
    see_dialog,
    tick,
)
from tests.browser.tour_of_apps import sample_app_of
from tests.browser.tour_of_the_console import FOUNDER, OPERATOR, a_logo
from tests.browser.tour_of_tools import deaf_app, fail_a_logout, give_up_on_logouts, type_an_email
from tests.support.bitrix24 import running_bitrix24
from tests.support.crm import ConnectedCrm
from tests.support.databases import empty_tables
from tests.support.fake_provider import Reply, fake_provider
from tests.support.offices import ask_to_join, join_link
from tests.support.paperwork import DOCUMENTS, publish
from tests.support.passkeys import ADD, USE
from tests.support.staff import long_unused, report_lost, staff_record
from tests.support.system_roles import OWNER_ROLE_ID
from tests.support.team import remove, set_roles

OWNER, ANNA, MOVED = "+79123456701", "+79123456702", "+79123456703"
GUEST, HOLDER = "+79123456704", "+79123456705"
LISTED, FOUND, UNUSED = "+79123456706", "+79123456707", "+79123456708"
CANDIDATE = "+79123456709"
GAPS_MS = {"once": None, "fast": 30, "slowly": 300}
SLOWEST_DOUBLE_CLICK_SECONDS = 0.45  # a busy machine's later click is a new press, as a person's is

STORED = """
SELECT (SELECT count(*) FROM identity.events), (SELECT count(*) FROM identity.sessions),
    (SELECT count(*) FROM identity.operator_log),
    (SELECT count(*) FROM identity.import_drafts WHERE to_send > 0),
    (SELECT count(*) FROM notifications.sms_messages WHERE kind <> 'Invitation'),
    (SELECT count(*) FROM integrations.webhook_deliveries WHERE event_row_id IS NULL),
    (SELECT count(*) FROM identity.invitation_notes), (SELECT count(*) FROM identity.join_links),
    (SELECT count(*) FROM identity.invitation_chases WHERE results::text <> '[]'),
    (SELECT count(*) FROM integrations.apps), (SELECT count(*) FROM integrations.app_consents),
    (SELECT count(*) FROM identity.staff_records), (SELECT count(*) FROM identity.users),
    (SELECT count(*) FROM identity.recovery_requests), (SELECT count(*) FROM identity.receipts),
    (SELECT count(*) FROM identity.document_versions), (SELECT count(*) FROM identity.questions)
"""
CALLED_BY_PROGRAMS = ("api.", "sms_reports.", "oauth_endpoints.", "platform_logout.")

# A new button ignores the pointer for a while. The first click need not wait that out.
SETTLE = """() => document.getAnimations()
  .filter(({ animationName }) => animationName === "settle")
  .forEach((animation) => animation.finish())"""


class Clicker:
    def __init__(self, site, tab, gap_ms):
        self.site, self.tab, self.gap_ms, self.trail = site, tab, gap_ms, []
        self.doubled = 0

    @property
    def in_reach(self):
        return self.tab.locator(":modal, body:not(:has(:modal))")

    def _click(self, label):
        tab = self.tab
        button = self.in_reach.get_by_role("button", name=re.compile(f"^{label}")).first
        button.evaluate(SETTLE)
        button.click(trial=True)  # waits until it can be pressed
        box = button.bounding_box()
        spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        tab.evaluate("document.querySelector('main').dataset.old = ''")
        started_at = time.monotonic()
        tab.mouse.click(*spot)
        if self.gap_ms:
            time.sleep(max(started_at + self.gap_ms / 1000 - time.monotonic(), 0))
            if time.monotonic() - started_at < SLOWEST_DOUBLE_CLICK_SECONDS:
                tab.mouse.click(*spot)
                self.doubled += 1

    def open_dialog(self, label):
        self._click(label)
        self._note(label, see_dialog(self.tab).locator("h1, .notice, :checked"))

    def press(self, label):
        tab = self.tab
        self._click(label)
        expect(tab.locator("main:not([data-old]) h1")).to_be_visible()
        tab.wait_for_load_state()
        self._note(label, tab.locator("h1, main .notice, .fault"))

    def _note(self, label, shown):
        words = re.sub(r"\d", "", " ".join(shown.all_inner_texts()))
        self.trail.append((label, words, tuple(*self.site.rows(STORED))))

    def fill(self, label, text):
        self.in_reach.get_by_label(label).fill(text)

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
    tab.reload()
    me.press("Присылать мне сводку")
    follow(tab, "Пригласить")
    me.fill("Мобильный телефон", ANNA)
    me.press("Продолжить")
    me.press("Отправить приглашение")
    open_menu(tab, "Агент 7")
    me.press("Отозвать: Агент 7")
    open_menu(tab, "Агент 6")
    me.press("Отозвать: Агент 6")  # while a notice is showing
    tab.get_by_label("Выбрать: Агент 5").check()
    me.open_dialog("Отозвать выбранные")
    me.press("Отозвать")
    site.work()
    travel(minutes=2)
    follow(tab, "Агент 4")
    me.fill("Новая заметка", "Позвонить")
    me.press("Добавить заметку")
    me.press("Удалить(?! данные)")
    me.press("Повторить SMS")
    me.press("Отозвать")
    me.press("Пригласить снова")

    follow(tab, "Загрузить список")
    me.fill("Или вставьте список", "89160000200")
    me.press("Продолжить")
    follow(tab, "Другой список")
    me.press("Удалить")
    me.fill("Или вставьте список", "Вера;89160000201;89160000301\nГлеб;89160000202;89160000302")
    me.press("Продолжить")
    tab.get_by_label("Телефон", exact=True).select_option("1")
    me.press("Взять эти столбцы")
    me.press("Изменить: Вера")
    tab.get_by_label("Имя", exact=True).fill("Вера Павлова")
    me.press("Сохранить$")
    tab.get_by_label("Пригласить: Глеб").uncheck()
    me.press("Сохранить отметки")
    me.press("Отправить 1 приглашение")

    follow(tab, "Приглашения")
    tab.get_by_text("Выбрать все").click()
    me.open_dialog("Пригласить всех снова")
    me.press("Пригласить снова")


def running_the_team(site, me, agency, travel):
    tab, boris = me.tab, site.member(agency, name="Борис")
    tab.goto(f"{agency.url}/roles/new")
    me.fill("Название", "Стажёр")
    me.press("Сохранить")
    tab.goto(f"{agency.url}/team/{boris.id}")
    me.fill("Новая заметка", "Наставник")
    me.press("Добавить заметку")
    me.press("Удалить")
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


def hiring_by_office(site, me, agency, travel):
    tab = me.tab
    for name in ("Север", "Центр"):
        tab.goto(f"{agency.url}/offices")
        follow(tab, "Новый офис")
        me.fill("Название", name)
        me.press("Сохранить")
    open_menu(tab, "Север")
    follow(tab, "Переименовать или в архив: Север")
    me.press("Убрать в архив")

    for name in ("Вера", "Глеб"):
        site.member(agency, name=name)
    follow(tab, "Команда")
    open_menu(tab, "Вера")
    follow(tab, "Изменить")
    me.fill("Имя в команде", "Вера П.")
    me.press("Сохранить")
    tick(tab, "Вера", "Глеб")
    me.open_dialog("Перевести в офис")
    me.press("Сохранить")
    tick(tab, "Вера", "Глеб")
    me.open_dialog("Изменить роли")
    tab.get_by_label("Дать роль").select_option(label="Менеджер")
    me.press("Сохранить")
    me.press("Сохранить роли")  # the right to hire is confirmed
    tick(tab, "Вера", "Глеб")
    me.open_dialog("Исключить")
    me.press("Исключить из команды")

    link = join_link(site, agency)
    for name in ("Дарья", "Егор"):
        ask_to_join(site, link, name)
    follow(tab, "Заявки")
    open_menu(tab, "Дарья")
    me.press("Отклонить: Дарья")
    tick(tab, "Егор")
    me.press("Одобрить выбранные")
    ask_to_join(site, link, "Жанна")
    tab.goto(f"{agency.url}/join-requests?status=Rejected")
    open_menu(tab, "Дарья")
    me.press("Вернуть в очередь: Дарья")
    me.press("Одобрить все 2")
    me.press("Одобрить и пригласить")
    follow(tab, "Новая ссылка для заявок")
    me.fill("Название", "Стойка")
    me.press("Создать ссылку")
    tab.get_by_text("Удалить ссылку…").click()
    me.press("Удалить")


def bringing_in_the_staff(site, me, agency, travel):
    tab, zoya = me.tab, site.member(agency, name="Зоя")
    tab.goto(f"{agency.url}/import?staff=1")
    me.fill("Или вставьте список", "ФИО;Телефон;Офис\nИнна;89160000401;Юг\nКира;89160000402;Юг")
    me.press("Продолжить")
    me.press("Создать 1 офис")
    me.press("Сохранить в команду")
    tab.goto(f"{agency.url}/staff")
    tick(tab, "Инна")
    me.open_dialog("Отправить им SMS")
    me.press("Отправить SMS")
    open_menu(tab, "Кира")
    me.press("Убрать из списка: Кира")

    tab.goto(f"{agency.url}/team/{zoya.id}/pause")
    me.press("Приостановить")
    me.press("Вернуть доступ")
    tab.goto(f"{agency.url}/team/{zoya.id}/lost-phone")
    me.fill("Новый мобильный телефон", FOUND)
    me.press("Приостановить и отправить ссылку")


def publishing(me, url):
    me.tab.goto(f"{url}/new")
    me.fill("Название", "Согласие")
    me.fill("Текст", "Я согласен.")
    me.press("Предпросмотр")
    me.press("Опубликовать")


def retiring(me, url):
    me.tab.goto(url)
    follow(me.tab, "Снять: Согласие")
    me.press("Снять")


def reminding(site, me, agency, travel):
    version = publish(site.owner_api(agency))
    me.tab.goto(f"{agency.url}/agreements/remind")
    me.press("Отправить SMS")
    site.owner_api(agency).call("DELETE", f"{DOCUMENTS}/{version['documentId']}")


def keeping_papers(site, me, agency, travel):
    tab, settings = me.tab, f"{agency.url}/settings"
    publishing(me, f"{settings}/documents")
    tab.goto(f"{settings}/questions/new")
    tab.get_by_label("Вопрос", exact=True).fill("Район")
    me.press("Сохранить")
    tab.goto(f"/account/documents/{agency.id}")
    me.fill("Район", "Центр")
    tab.get_by_label("Даю согласие").check()
    me.press("Сохранить")
    follow(tab, "Отозвать: Согласие")
    me.press("Отозвать согласие")
    tab.goto(f"{settings}/questions")
    me.press("Не спрашивать")
    retiring(me, f"{settings}/documents")

    site.invite(agency, CANDIDATE)
    tab.goto(f"{settings}/erasure")
    me.fill("Мобильный телефон", CANDIDATE)
    me.press("Найти данные")
    me.press("Удалить данные")
    me.fill("Сколько дней", "90")
    me.press("Сохранить")
    me.press("Сохранить")


def registering_an_app(site, me, agency, travel):
    tab = me.tab
    follow(tab, "Интеграции")
    follow(tab, "Новое приложение")
    me.fill("Название", "Сайт")
    me.fill("Адреса возврата", f"{site.settings.base_url}/callback")
    me.press("Добавить приложение")
    tab.get_by_text("Создать новый секрет…").click()
    me.press("Заменить секрет")
    follow(tab, "Настройки приложения")
    me.fill("Название", "Наш сайт")
    me.press("Сохранить")
    follow(tab, "Настройки приложения")
    tab.get_by_text("Удалить приложение…").click()
    me.press("Удалить")


def integrating(site, me, agency, travel):
    tab = me.tab
    tab.goto(f"{agency.url}/integrations/keys/new")
    me.fill("Название", "CRM")
    me.press("Создать ключ")
    follow(tab, "Интеграции")
    follow(tab, "Новый ключ")
    me.fill("Название", "Бухгалтерия")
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


def connecting_bitrix24(site, me, agency, travel):
    tab, yana = me.tab, site.member(agency, name="Яна")
    with running_bitrix24() as b24:
        crm = ConnectedCrm(site, agency, b24, travel)
        b24.add_user(NAME="Яна", PERSONAL_MOBILE=yana.phone)
        b24.add_user(NAME="Юрий", PERSONAL_MOBILE=site.phone())
        tab.goto(f"{crm.url}/address")
        me.fill("Адрес вебхука", b24.webhook_url)
        me.press("Проверить и сохранить")
        me.press("Сохранить и запустить")
        crm.work()
        tab.goto(f"{crm.url}/people/{yana.id}")
        me.press("Отменить сопоставление")
        tab.goto(f"{crm.url}/people/{yana.id}")
        tab.get_by_label("Пользователь в Битрикс24").select_option("make")
        me.press("Сохранить")
        crm.work()  # she has no e-mail
        tab.reload()
        me.press("Повторить сейчас")
        crm.work()
        tab.reload()
        me.press("Перенести сотрудников")
        leaver = crm.hire()
        crm.work()
        del b24.users[crm.user()["ID"]]
        remove(site.owner_api(agency), leaver)
        crm.work()
        tab.goto(f"{crm.url}/not-dismissed")
        me.press("Уже уволен вручную")
        tab.goto(f"{crm.url}/address")
        tab.get_by_text("Отключить Битрикс24…").click()
        me.press("Отключить")

    type_an_email(site, agency, yana, "yana@example.com")
    tab.goto(f"{agency.url}/team/emails")
    tab.get_by_label("yana@example.com").check()
    me.press("Одобрить отмеченные")


def hooking_up_a_form(site, me, agency, travel):
    tab = me.tab
    follow(tab, "Интеграции")
    follow(tab, "Новый хук")
    me.fill("Название", "Анкета")
    me.press("Создать хук")
    path = urlsplit(tab.locator("#secret").input_value()).path
    for name in ("Ася", "Боря", "Валя"):
        site.app.test_client().post(path, data={"name": name, "Ваш_номер": site.phone()})
    follow(tab, "Готово, адрес сохранён")
    tab.get_by_label("Телефон").select_option("Ваш_номер")
    me.press("Сохранить")
    follow(tab, "Изменить")
    settings = tab.url
    me.fill("Название", "Сайт")
    me.press("Сохранить")
    tab.goto(f"{agency.url}/invitations/waiting")
    me.press("Не приглашать: Боря")
    tab.get_by_text("Не приглашать никого").click()
    me.press("Убрать всех")
    tab.goto(settings)
    tab.get_by_text("Удалить хук…").click()
    me.press("Удалить")


def losing_a_logout(site, me, agency, travel):
    with deaf_app(site, agency) as app:
        fail_a_logout(site, agency, app, "Ян")
        me.tab.goto(f"{agency.url}/integrations/apps/{app.id}")
        me.press("Повторить сейчас")
        give_up_on_logouts(site)
        me.tab.reload()
        me.press("Их сеансы уже завершены")


def own_account(site, me, agency, travel):
    tab = me.tab
    site.invite(agency)
    travel(minutes=2)  # until another code may be sent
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


def keeping_a_passkey(site, me, agency, travel):
    tab, person = me.tab, site.user(HOLDER)
    tab.add_init_script(NO_AUTOFILL)
    with as_localhost(site) as url:
        tab.goto(f"{url}/account")
        plug_in(tab)
        me.fill("Мобильный телефон", person.phone)
        me.press("Получить код")
        me.enter_code(person.phone)
        follow(tab, ADD)
        tab.wait_for_load_state()
        me.press(ADD)
        me.press("Выйти$")
        me.press(USE)
        tab.goto(f"{url}/account")
        tab.get_by_role("link", name="Изменить:").click()
        me.fill("Название", "Рабочий")
        me.press("Сохранить")
        follow(tab, "Изменить: Рабочий")
        me.press("Удалить ключ входа")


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


def asking_to_join(site, me, agency, travel):
    me.press("Выйти")
    me.tab.goto(join_link(site, site.company())["path"])
    me.fill("Мобильный телефон", GUEST)
    me.press("Получить код")
    me.enter_code(GUEST)
    me.fill("Ваши имя и фамилия", "Глеб")
    me.press("Отправить заявку")
    me.press("Отозвать заявку")


def signing_in_to_an_app(site, me, agency, travel):
    tab, company = me.tab, site.company()
    site.member(company, person=site.user(GUEST))
    with sample_app_of(site, company) as url:
        tab.goto(url)
        me.press("Разрешить и войти")
    tab.goto("/account")
    me.press("Отозвать: CRM")
    tab.goto("/oauth/logout")
    me.press("Да, выйти")


def confirming(site, me, agency, travel):
    tab, company = me.tab, site.company()
    first, second, third = (
        staff_record(site, each, LISTED) for each in (company, site.company(), site.company())
    )
    tab.goto(f"/s/{third}")
    me.press("Это не я")
    follow(tab, "Пожаловаться")
    me.press("Отправить жалобу")
    tab.goto(f"/s/{first}")
    me.press("Получить код")
    me.enter_code(LISTED)
    me.press("Да, я здесь работаю")
    tab.goto(f"/s/{second}")
    me.press("Нет, не работаю")
    tab.goto("/account/not-me")
    me.press("Завести")
    me.press("Выйти")


def proving_a_number(site, me, agency, travel):
    tab, company = me.tab, site.company()
    lost = site.member(company, name="Зоя")
    tab.goto(report_lost(site.owner_api(company), lost, site.phone()).json["link"])
    me.press("Это не я")
    tab.goto(report_lost(site.owner_api(company), lost, FOUND).json["link"])
    me.press("Получить код")
    me.enter_code(FOUND)

    long_unused(site, site.user(UNUSED, "Инна Белова"))
    tab.goto("/")
    me.fill("Мобильный телефон", UNUSED)
    me.press("Получить код")
    me.enter_code(UNUSED)
    me.fill("Имя и фамилия", "Инна Белова")
    me.press(".*войти$")
    me.press("Выйти")


def starting(site, me, agency, travel):
    tab = me.tab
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
    me.fill("Причина блокировки", "Долг")
    me.press("Заблокировать")
    me.press("Разблокировать")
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
    me.fill("Новый мобильный телефон", moved_to := site.phone())
    me.fill("Причина", "Просьба")
    me.press("Перенести")
    tab.get_by_role("link", name="Присоединить").click()
    me.fill("Номер или id", LISTED)
    me.press("Найти")
    me.fill("Причина", "Просьба")
    me.press("Присоединить")
    me.fill("Мобильный телефон", moved_to)
    me.press("Найти")
    follow(tab, "Удалить данные")
    me.fill("Причина", "Просьба")
    me.press("Удалить данные")

    tab.goto("/operator")
    follow(tab, "Зоя")
    me.fill("Причина", "Позвонил")
    me.press("Одобрить новый номер")

    tab.goto(f"/operator/companies/{site.company('Лишняя').id}/close")
    me.fill("Для подтверждения", "Лишняя")
    me.fill("Причина", "Просьба")
    me.press("Закрыть компанию")

    publishing(me, "/operator/documents")
    retiring(me, "/operator/documents")

    tab.goto("/operator/companies/new")
    me.fill("Название компании", "Проба")
    me.fill("Мобильный телефон владельца", OPERATOR)
    me.press("Создать компанию")
    tab.goto(tab.url.replace("/operator/companies/", "/c/") + "/settings/close")
    me.fill("Для подтверждения", "Проба")
    me.press("Закрыть компанию")


IN_A_COMPANY = (
    signing_in,
    inviting,
    running_the_team,
    hiring_by_office,
    bringing_in_the_staff,
    reminding,
    registering_an_app,
    integrating,
    connecting_bitrix24,
    hooking_up_a_form,
    losing_a_logout,
)
ELSEWHERE = (
    signing_in,
    keeping_papers,
    own_account,
    keeping_a_passkey,
    answering,
    asking_to_join,
    signing_in_to_an_app,
    confirming,
    proving_a_number,
    starting,
    operating,
)


def is_in_a_company(address):
    """The forms under a company's settings go with those elsewhere."""
    return address.startswith("/c/") and "/settings/" not in address


def press_once_and_twice(serve, open_tab, travel, parts, covers):
    """`parts` must press every form whose address `covers` takes."""
    site, trails = serve(), {}
    site.configure(webhooks_allow_private=True, signup=True)
    not_pressed = {
        rule.endpoint
        for rule in site.app.url_map.iter_rules()
        if "POST" in rule.methods and not rule.endpoint.startswith(CALLED_BY_PROGRAMS)
        if covers(rule.rule)
    }

    def note(app, **_):
        if request.method == "POST":
            not_pressed.discard(request.endpoint)

    request_finished.connect(note, site.app)
    for how, gap_ms in GAPS_MS.items():
        empty_tables(site.app)
        agency = site.company("Дом у реки", owner=site.user(OWNER, "Ольга"))
        me = Clicker(site, open_tab(site), gap_ms)
        for part in parts:
            part(site, me, agency, travel)
        trails[how] = me.trail
        assert bool(me.doubled) == bool(gap_ms)

    assert not_pressed == set()
    assert trails["fast"] == trails["once"]
    assert trails["slowly"] == trails["once"]
