"""Presses every form of a company's settings, of a person's own pages and of the console."""

from portal.accounts.sign_in_links import issue_sign_in_link
from portal.console.operators import set_up_link
from portal.invitations.links import short_id
from tests.browser.double_clicks import (
    ANNA,
    CANDIDATE,
    FOUND,
    GUEST,
    HOLDER,
    LISTED,
    MOVED,
    OWNER,
    UNUSED,
)
from tests.browser.forms_in_a_company import signing_in
from tests.browser.steps import (
    NO_AUTOFILL,
    as_localhost,
    follow,
    plug_in,
)
from tests.browser.tour_of_apps import sample_app_of
from tests.browser.tour_of_the_console import FOUNDER, OPERATOR, a_logo
from tests.support.offices import join_link
from tests.support.passkeys import ADD, USE
from tests.support.staff import long_unused, report_lost, staff_record
from tests.support.system_roles import OWNER_ROLE_ID
from tests.support.team import set_roles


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
