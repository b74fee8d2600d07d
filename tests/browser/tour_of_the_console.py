"""The tour's second part: an agency starts by itself, and an operator deals with it."""

from io import BytesIO

from PIL import Image, ImageDraw

from portal.console.operators import set_up_link
from portal.invitations.links import short_id
from tests.browser.steps import enter_code, follow, go_to, press, see_heading
from tests.support.world import Agency

FOUNDER, OPERATOR = "+79161230001", "+79161230009"


def a_logo():
    picture, file = Image.new("RGBA", (600, 240)), BytesIO()
    draw = ImageDraw.Draw(picture)
    draw.regular_polygon((110, 140, 110), 3, fill="teal")
    draw.text((230, 60), "HOME", fill="black", font_size=120)
    picture.save(file, "PNG")
    return {"name": "logo.png", "mimeType": "image/png", "buffer": file.getvalue()}


def starting(site, tab):
    site.configure(support_contact="help@example.com")
    tab.goto("/start")
    yield "start-off"
    site.configure(signup=True)
    tab.goto("/start")
    yield "start"
    tab.get_by_label("Мобильный телефон").fill(FOUNDER)
    press(tab, "Получить код")
    see_heading(tab, "Введите код")
    site.work()
    tab.reload()
    yield "start-code"
    enter_code(tab, site, FOUNDER)
    tab.get_by_label("Название агентства").fill("Свой дом")
    yield "start-names"
    tab.get_by_label("Ваши имя и фамилия").fill("Марина Крылова")
    press(tab, "Создать агентство")
    follow(tab, "Обзор")
    yield "first-steps"

    follow(tab, "Добавить логотип и профиль")
    tab.get_by_label("Логотип").set_input_files(a_logo())
    press(tab, "Загрузить логотип")
    tab.get_by_role("button", name="Убрать логотип").wait_for()
    for label, text in {
        "Несколько слов": "Рады, что вы с нами!\nВ понедельник ждём в офисе.",
        "Город": "Казань",
        "Сайт": "example.com",
        "ИНН": "1655000003",
        "Контактное лицо": "Марина",
        "Контактный телефон": "8 843 200-00-01",
    }.items():
        tab.get_by_label(label).fill(text)
    press(tab, "Сохранить")
    press(tab, "Запросить проверку")
    yield "profile"
    follow(tab, "Данные и закрытие")
    yield "close"


def reporting(site, tab):
    (company,) = site.rows("SELECT id FROM identity.companies WHERE name = 'Свой дом'")
    agency = Agency(company.id, site.user(FOUNDER), manager_role_id=None)
    tab.goto(f"/i/{short_id(site.invite(agency))}")
    site.work()
    yield "join-unverified"
    follow(tab, "Пожаловаться")
    yield "join-report"
    press(tab, "Отправить жалобу")
    tab.get_by_text("Спасибо").wait_for()


def operating(site, tab):
    with site.transaction():
        link = set_up_link()
    tab.goto(f"{link}x")
    yield "set-up-spent"
    tab.goto(link)
    yield "set-up"
    tab.get_by_label("Ваши имя и фамилия").fill("Павел Ершов")
    tab.get_by_label("Мобильный телефон").fill(OPERATOR)
    press(tab, "Стать оператором")
    yield "console-installation"
    go_to(tab, "Что нужно сделать")
    yield "console"
    follow(tab, "Свой дом")
    tab.get_by_text("Добавить владельца…").click()
    yield "console-company"
    follow(tab, "Закрыть компанию…")
    yield "console-close"
    go_to(tab, "Компании")
    yield "console-companies"
    follow(tab, "Новая компания")
    yield "console-new-company"

    go_to(tab, "Люди")
    yield "console-people"
    tab.get_by_label("Мобильный телефон").fill(FOUNDER)
    press(tab, "Найти")
    follow(tab, "Ссылка для входа")
    yield "console-link"
    tab.get_by_label("Причина").fill("Не приходит код")
    press(tab, "Выдать ссылку")
    yield "console-person"
    follow(tab, "Изменить номер")
    yield "console-phone"
    go_to(tab, "Люди")
    tab.get_by_label("Мобильный телефон").fill("+79000000102")
    press(tab, "Найти")
    follow(tab, "Удалить данные")
    yield "console-erase"
    site.rows("UPDATE identity.sessions SET created_at = created_at - interval '1 hour'")
    tab.reload()
    yield "console-proof"
    go_to(tab, "Журнал операторов")
    yield "console-log"
