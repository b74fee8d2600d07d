"""The tour of documents, questions, receipts and a company's own erasure."""

from tests.browser.steps import enter_code, follow, press, see_dialog, see_heading, sign_in
from tests.support.paperwork import (
    A_TAX_NUMBER,
    EMAIL,
    INN,
    QUESTIONS,
    ask,
    publish,
    publish_a_pdf,
)
from tests.support.team import remove

ANNA = "+79160000601"
BIRTHDAY = {"key": "born", "label": "Дата рождения", "type": "Date"}


def documents_and_erasure(site, open_tab):
    agency, manager = site.company("Маяк", owner_name="Вера Котова"), open_tab()
    sign_in(manager, site, agency.owner.phone)
    for part, tab in [
        (_publishing, manager),
        (_agreeing, open_tab()),
        (_following_up, manager),
        (_erasing, manager),
        (_the_portals_own, open_tab()),
    ]:
        for name in part(site, agency, tab):
            yield name, tab


def _publishing(site, agency, tab):
    site.member(agency, name="Борис Новиков")
    tab.goto(f"{agency.url}/settings/documents")
    follow(tab, "Начать с образца согласия")
    see_heading(tab, "Новый документ")
    yield "document-form"
    tab.get_by_label("Название").fill("Согласие")
    tab.get_by_label("Текст").fill("Я согласна на обработку моих данных.")
    press(tab, "Предпросмотр")
    see_heading(tab, "Предпросмотр")
    yield "document-preview"
    press(tab, "Опубликовать")
    tab.get_by_text("Опубликовано").wait_for()
    publish_a_pdf(site, agency)
    tab.reload()
    yield "documents"
    follow(tab, "Снять: Договор")
    see_heading(tab, "Снять «Договор»?")
    yield "document-retire"

    tab.goto(f"{agency.url}/settings/questions/new")
    tab.get_by_label("Вопрос", exact=True).fill("Район")
    tab.get_by_label("Ответ", exact=True).select_option("Choice")
    tab.get_by_label("Варианты").fill("Центр\nСевер")
    yield "question-form"
    press(tab, "Сохранить")
    tab.get_by_text("Сохранено").wait_for()
    api = site.owner_api(agency)
    ask(api, INN, EMAIL, BIRTHDAY, *api.get(QUESTIONS).json["items"])
    tab.reload()
    yield "questions"


def _agreeing(site, agency, tab):
    site.invite(agency, site.user(ANNA, "Анна Соколова").phone)
    tab.goto(site.sms(ANNA)[-1].split()[-1])
    press(tab, "Получить код")
    enter_code(tab, site, ANNA)
    tab.get_by_label("ИНН").fill("123")
    for label in ("Даю согласие", ": Договор"):
        tab.get_by_label(label).check()
    press(tab, "Принять приглашение")
    tab.locator(".fault").wait_for()
    tab.locator("summary", has_text="Согласие").click()
    yield "join-with-documents"
    tab.get_by_label("ИНН").fill(A_TAX_NUMBER)
    press(tab, "Принять приглашение")
    see_heading(tab, "Приглашение принято")

    publish(site.owner_api(agency), title="Правила офиса", kind="Agreement")
    tab.goto("/me")
    yield "mine-with-a-document"
    follow(tab, "Открыть")
    see_heading(tab, "Маяк")
    yield "own-answers"
    tab.goto("/account/documents")
    yield "own-receipts"
    for link, heading, name in [
        ("Согласие", "Согласие", "document"),
        ("Подтверждение: Согласие", "Подтверждение согласия", "receipt"),
        ("Отозвать: Согласие", "Отозвать согласие?", "consent-withdraw"),
    ]:
        tab.goto("/account/documents")
        follow(tab, link)
        see_heading(tab, heading)
        yield name
    press(tab, "Отозвать согласие")
    see_heading(tab, "Согласия и мои данные")


def _following_up(site, agency, tab):
    anna = site.user(ANNA)
    tab.goto(f"{agency.url}/agreements")
    yield "agreements"
    follow(tab, "Напомнить по SMS")
    see_dialog(tab)
    yield "agreements-remind"
    tab.goto(f"{agency.url}/agreements/of/{anna.id}")
    yield "receipts-of-one"
    tab.goto(f"{agency.url}/team/{anna.id}")
    yield "member-with-answers"


def _erasing(site, agency, tab):
    remove(site.owner_api(agency), site.user(ANNA))
    tab.goto(f"{agency.url}/settings/erasure")
    yield "erasure"
    tab.get_by_label("Мобильный телефон").fill(ANNA)
    press(tab, "Найти данные")
    see_heading(tab, "Удалить данные человека")
    yield "erasure-of-a-person"
    follow(tab, "Отмена")
    tab.get_by_label("Сколько дней").fill("90")
    press(tab, "Сохранить")
    tab.get_by_text("в течение часа").wait_for()
    yield "erasure-period"


def _the_portals_own(site, agency, tab):
    sign_in(tab, site, site.operator().phone)
    tab.goto("/operator/documents")
    yield "console-documents"
    follow(tab, "Добавить документ")
    see_heading(tab, "Новый документ")
    yield "console-document-form"
