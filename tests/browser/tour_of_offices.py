"""The tour of an agency with offices: its team in bulk, a job fair, chasing and the report."""

from playwright.sync_api import expect

from tests.browser.steps import (
    enter_code,
    follow,
    go_to,
    open_menu,
    press,
    see_dialog,
    see_heading,
    sign_in,
    tick,
)
from tests.support.offices import ask_to_join, join_link, member_of, office


def hiring_by_office(site, open_tab):
    agency, tab = site.company("Новый адрес", owner_name="Ирина Панова"), open_tab()
    sign_in(tab, site, agency.owner.phone)
    for part in (_offices_and_team, _chasing, _job_fair, _report):
        for name in part(site, agency, tab):
            yield name, tab
    guest = open_tab()
    for name in _asking_to_join(site, agency, guest):
        yield name, guest


def _offices_and_team(site, agency, tab):
    tab.goto(f"{agency.url}/offices")
    follow(tab, "Новый офис")
    see_dialog(tab).get_by_label("Название").fill("Центр")
    yield "office-new"
    press(tab, "Сохранить")
    see_heading(tab, "Офисы")
    north = office(site, agency, "Север")
    member_of(site, agency, north, name="Анна Иванова")
    boris = member_of(site, agency, north, name="Борис Юдин", targetRoleId=agency.manager_role_id)
    site.invite(agency, by=boris, officeId=north, targetRoleId=agency.manager_role_id)
    tab.reload()
    open_menu(tab, "Север")
    yield "offices"
    follow(tab, "Переименовать или в архив: Север")
    see_dialog(tab)
    yield "office"
    follow(tab, "Отмена")

    go_to(tab, "Команда")
    open_menu(tab, "Борис Юдин")
    follow(tab, "Изменить")
    dialog = see_dialog(tab)
    dialog.get_by_label("Только эти офисы").check()
    dialog.get_by_role("checkbox", name="Центр").check()
    yield "member-edit"
    press(tab, "Сохранить")
    yield "member-limit-confirm"
    go_to(tab, "Команда")
    tick(tab, "Анна Иванова", "Борис Юдин", "Ирина Панова")
    yield "team-selected"
    for action, label in [("move", "Перевести в офис…"), ("remove", "Исключить…")]:
        press(tab, label)
        see_dialog(tab)
        yield f"team-{action}"
        follow(tab, "Отмена")
    press(tab, "Изменить роли…")
    see_dialog(tab).get_by_label("Снять роль").select_option(label="Менеджер")
    yield "team-roles"
    press(tab, "Сохранить")
    yield "team-roles-confirm"


def _chasing(site, agency, tab):
    site.invite(agency, inviteeName="Вера Павлова")
    go_to(tab, "Приглашения")
    tab.get_by_text("Фильтры").click()
    yield "invitations-filters"
    tab.keyboard.press("Escape")
    open_menu(tab, "Вера Павлова")
    yield "invitations-row-menu"
    follow(tab, "Открыть")
    tab.get_by_label("Новая заметка").fill("Перезвонить в пятницу")
    press(tab, "Добавить заметку")
    yield "invitation-note"
    go_to(tab, "Приглашения")
    tab.get_by_text("Выбрать все").click()
    press(tab, "Повторить SMS всем…")
    dialog = see_dialog(tab)
    yield "select-all"
    press(dialog, "Повторить SMS")
    see_heading(tab, "Готово")
    yield "select-all-done"


def _job_fair(site, agency, tab):
    go_to(tab, "Заявки")
    yield "requests-none"
    follow(tab, "Новая ссылка для заявок")
    see_dialog(tab).get_by_label("Название").fill("Ярмарка вакансий")
    yield "join-link-new"
    press(tab, "Создать ссылку")
    tab.get_by_text("Удалить ссылку…").click()
    yield "join-link"
    link = {"path": tab.locator("#link").input_value().removeprefix(site.settings.base_url)}
    follow(tab, "Плакат")
    yield "poster"
    for name in ("Глеб Тихонов", "Дарья Мишина"):
        ask_to_join(site, link, name)
    tab.goto(f"{agency.url}/join-requests")
    press(tab, "Одобрить все 2…")
    see_heading(tab, "Пригласить 2 человек?")
    yield "requests-approve"
    follow(tab, "Отмена")
    tick(tab, "Глеб Тихонов")
    yield "requests"
    press(tab, "Отклонить выбранные")
    expect(tab.get_by_text("Отклонено заявок: 1.")).to_be_visible()
    tab.goto(f"{agency.url}/join-requests?status=Rejected")
    open_menu(tab, "Глеб Тихонов")
    yield "requests-rejected"
    press(tab, "Вернуть в очередь: Глеб Тихонов")
    expect(tab.get_by_label("Выбрать: Глеб Тихонов")).to_be_visible()
    follow(tab, "Ссылки для заявок")
    yield "join-links"


def _report(site, agency, tab):
    go_to(tab, "Отчёт")
    yield "report"
    tab.locator(".filters summary").click()
    yield "report-period"
    tab.goto(f"{agency.url}/report/people?who=headcount")
    yield "report-people"


def _asking_to_join(site, agency, tab):
    link, phone = join_link(site, agency), site.phone()
    tab.goto(link["path"][:-2])
    yield "fair-unknown"
    tab.goto(link["path"])
    yield "fair"
    tab.get_by_label("Мобильный телефон").fill(phone)
    press(tab, "Получить код")
    see_heading(tab, "Введите код")
    site.work()
    tab.reload()
    yield "fair-code"
    enter_code(tab, site, phone)
    tab.get_by_label("Ваши имя и фамилия").fill("Захар Ильин")
    yield "fair-ask"
    press(tab, "Отправить заявку")
    yield "fair-waiting"
    site.rows("UPDATE identity.join_requests SET status = 'Rejected' WHERE name = 'Захар Ильин'")
    tab.reload()
    yield "fair-refused"
    full = join_link(site, agency, maxRequests=1)
    ask_to_join(site, full, "Жанна Ким")
    tab.goto(full["path"])
    yield "fair-full"
    site.member(agency, person=site.user(phone))
    tab.reload()
    yield "fair-member"
