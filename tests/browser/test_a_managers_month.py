import re

import pytest
import xlsxwriter
from playwright.sync_api import expect

from tests.browser.steps import follow, press, see_dialog, see_heading, sign_in

SPELLINGS = [
    lambda n: 79260000000 + n,
    lambda n: f"8 (926) 000-00-{n:02}",
    lambda n: f"\u202a+7 926 000\u201100\u2011{n:02}\u202c",
    lambda n: f"926.000.00.{n:02}",
]


@pytest.fixture
def messy_workbook(tmp_path):
    """Forty people under a title, among unrelated columns and empty rows. One phone is short."""
    path = tmp_path / "Кандидаты.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("B1", "Кандидаты с ярмарки вакансий")
        sheet.write_row("B3", ["№", "Город", "Моб. телефон", "Фамилия", "Имя", "ИНН"])
        for n in range(1, 41):
            surname, name = ("Ёлкин", "Пётр") if n == 7 else (f"Петрова-{'абвгд'[n % 5]}", "Анна")
            phone = "8 926 000-00" if n == 12 else SPELLINGS[n % 4](n)
            sheet.write_row(
                2 + n + n // 10, 1, [n, "Казань", phone, surname, name, 165000000000 + n]
            )
    return path


def test_import_find_revoke_and_remove(serve, open_tab, agency, messy_workbook):
    site = serve()
    deputy = site.member(agency, agency.manager_role_id, name="Дмитрий Соколов")
    tab, deputys_tab = open_tab(site), open_tab(site)
    sign_in(deputys_tab, site, deputy.phone)
    sign_in(tab, site, agency.owner.phone)

    follow(tab, "Загрузить список")
    tab.get_by_label("Файл").set_input_files(messy_workbook)
    press(tab, "Продолжить")
    expect(tab.get_by_text("Телефоны взяты из столбца D «Моб. телефон»")).to_be_visible()
    expect(tab.get_by_role("button", name="Отправить 39 приглашений")).to_be_visible()
    tab.get_by_label("Строка 16").fill("8 926 000-00-12")
    tab.keyboard.press("Enter")
    press(tab, "Отправить 40 приглашений")
    follow(tab, "Следить за ответами")
    expect(tab.get_by_role("link", name="Все 40", exact=True)).to_be_visible()  # this list alone
    follow(tab, "Приглашения")
    expect(tab.get_by_role("link", name="Ждут ответа 40")).to_be_visible()
    waiting = site.rows("SELECT phone_number FROM identity.company_invitations WHERE version = 1")
    assert {phone for (phone,) in waiting} == {f"+792600000{n:02}" for n in range(1, 41)}

    search = tab.get_by_label("Поиск по имени или телефону")
    search.press_sequentially("петр ЕЛК")
    expect(tab.locator("tbody tr")).to_have_text([re.compile("Ёлкин Пётр")])
    expect(tab.locator("#announcer")).to_have_text("Найдено: 1")
    expect(tab).to_have_url(re.compile(r"\?q="))
    expect(search).to_be_focused()

    search.fill("8 926 000 00 3")
    expect(tab.locator("tbody tr")).to_have_count(10)
    tab.get_by_label(re.compile("Выбрать: .*00-31")).check()
    tab.get_by_label(re.compile("Выбрать: .*00-32")).check()
    press(tab, "Отозвать выбранные")
    press(see_dialog(tab, "Отозвать 2 приглашения?"), "Отозвать")
    expect(tab.get_by_text("Отозвано приглашений: 2.")).to_be_focused()
    expect(tab.get_by_role("link", name="Ждут ответа 8")).to_be_visible()

    follow(tab, "Команда")
    follow(tab, "Дмитрий Соколов")
    follow(tab, "Исключить из команды")
    press(tab, "Исключить из команды")
    expect(tab.get_by_text("Больше не в команде: Дмитрий Соколов")).to_be_visible()
    follow(deputys_tab, "Приглашения")
    see_heading(deputys_tab, "Недостаточно прав")


def test_inviting_and_revoking_by_keyboard_alone(serve, open_tab, agency):
    site = serve()
    tab = open_tab(site)
    sign_in(tab, site, agency.owner.phone)

    def tab_to(control):
        control.wait_for(state="attached")
        for _ in range(40):
            if control.evaluate("control => control.matches(':focus')"):
                assert (
                    control.evaluate("control => getComputedStyle(control).outlineStyle") != "none"
                )
                return
            tab.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {control}")

    tab_to(tab.get_by_role("link", name="Пригласить", exact=True))
    tab.keyboard.press("Enter")
    expect(tab.get_by_label("Мобильный телефон")).to_be_focused()
    tab.keyboard.type("89123456789\n")
    expect(tab.locator(".figure")).to_be_focused()
    tab_to(tab.get_by_role("button", name="Отправить приглашение"))
    tab.keyboard.press("Enter")
    tab_to(tab.get_by_label("Выбрать: "))
    tab.keyboard.press("Space")
    tab_to(tab.get_by_role("button", name="Отозвать выбранные"))
    tab.keyboard.press("Enter")
    tab_to(see_dialog(tab, "Отозвать 1 приглашение?").get_by_role("button", name="Отозвать"))
    tab.keyboard.press("Enter")

    expect(tab.get_by_text("Отозвано приглашений: 1.")).to_be_focused()


def test_the_copy_button_copies_the_link(serve, open_tab, agency):
    site = serve()
    invitation_id = site.invite(agency, "+79123456789")
    tab = open_tab(site, permissions=["clipboard-read", "clipboard-write"])
    sign_in(tab, site, agency.owner.phone)
    tab.goto(f"{agency.url}/invitations/{invitation_id}")

    press(tab, "Копировать")

    expect(tab.locator("#announcer")).to_have_text("Скопировано")
    assert site.sms("+79123456789")[0].endswith(tab.evaluate("navigator.clipboard.readText()"))
