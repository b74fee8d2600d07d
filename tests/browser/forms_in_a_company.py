"""Presses every form of a company's pages, but for its settings."""

from urllib.parse import urlsplit

from tests.browser.double_clicks import ANNA, FOUND, OWNER
from tests.browser.steps import (
    follow,
    open_menu,
    tick,
)
from tests.browser.tour_of_tools import deaf_app, fail_a_logout, give_up_on_logouts, type_an_email
from tests.support.bitrix24 import running_bitrix24
from tests.support.crm import ConnectedCrm
from tests.support.fake_provider import Reply, fake_provider
from tests.support.offices import ask_to_join, join_link
from tests.support.paperwork import DOCUMENTS, publish
from tests.support.team import remove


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


def reminding(site, me, agency, travel):
    version = publish(site.owner_api(agency))
    me.tab.goto(f"{agency.url}/agreements/remind")
    me.press("Отправить SMS")
    site.owner_api(agency).call("DELETE", f"{DOCUMENTS}/{version['documentId']}")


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
