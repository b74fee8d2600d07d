import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    enter_code,
    follow,
    open_menu,
    press,
    see_dialog,
    see_heading,
    sign_in,
    tick,
)
from tests.browser.tour_of_the_console import a_logo
from tests.support.offices import ask_to_join, join_link, member_of, office

LONG_NAME = "Александра Константиновна Преображенская-Рождественская"
HEIGHTS = "rows => rows.map((row) => row.getBoundingClientRect().height)"

# A label is whole if its words are on one line, inside its own box and inside the window.
CUT = """labels => labels.filter((label) => {
  const box = label.getBoundingClientRect();
  const words = [...label.childNodes].find((node) => node.nodeValue?.trim());
  const range = document.createRange();
  range.selectNode(words);
  const [line, ...more] = range.getClientRects();
  return more.length || line.left < Math.max(box.left, 0) - 1
    || line.right > Math.min(box.right, innerWidth) + 1;
}).map((label) => label.textContent)"""


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture
def manager_at(site, agency, open_tab):
    def manager_at(path, **options):
        tab = open_tab(site, **options)
        sign_in(tab, site, agency.owner.phone)
        tab.goto(agency.url + path)
        return tab

    return manager_at


def names_in(tab):
    return tab.locator("td.who :is(a, b)")


def test_cancel_and_escape_close_a_dialog_and_give_the_focus_back(site, agency, manager_at):
    site.member(agency, name="Анна")
    tab = manager_at("/team")
    address = tab.url
    with site.unchanged():
        for close in (lambda: follow(tab, "Отмена"), lambda: tab.keyboard.press("Escape")):
            open_menu(tab, "Анна")
            follow(tab, "Исключить из команды")
            expect(see_dialog(tab, "Исключить из команды: Анна").locator("h1")).to_be_focused()
            tab.keyboard.press("Enter")

            close()

            expect(tab.get_by_role("dialog")).to_be_hidden()
            expect(tab.get_by_label("Действия: Анна")).to_be_focused()
            expect(tab.locator(".menu[open]")).to_have_count(0)
    assert tab.url == address


@pytest.mark.parametrize("javascript", [True, False], ids=["in-a-dialog", "as-pages"])
def test_a_short_form_is_cancelled_refused_saved_and_left_by_back(
    site, agency, manager_at, javascript
):
    office(site, agency, "Центр")
    tab = manager_at("/offices", java_script_enabled=javascript)
    name = tab.get_by_label("Название")
    follow(tab, "Новый офис")
    expect(name).to_be_focused()
    assert tab.get_by_role("dialog", name="Новый офис").is_visible() == javascript
    follow(tab, "Отмена")
    expect(name).to_be_hidden()

    follow(tab, "Новый офис")
    name.fill("Центр")
    press(tab, "Сохранить")
    expect(tab.locator(".fault")).to_be_visible()
    expect(name).to_have_value("Центр")
    expect(name).to_be_focused()
    follow(tab, "Отмена")
    expect(names_in(tab)).to_have_text(["Центр"])

    follow(tab, "Новый офис")
    name.fill("Север")
    press(tab, "Сохранить")
    expect(tab.get_by_text("Офис сохранён: Север")).to_be_focused()
    tab.go_back()
    see_heading(tab, "Офисы" if javascript else "Новый офис")
    expect(tab.get_by_role("dialog")).to_be_hidden()
    assert site.count("offices") == 2


@pytest.mark.parametrize("javascript", [True, False], ids=["in-a-dialog", "as-pages"])
def test_those_ticked_are_moved_to_an_office(site, agency, manager_at, javascript):
    centre, _ = office(site, agency, "Центр"), office(site, agency, "Север")
    for name in ("Анна", "Борис", "Вера"):
        member_of(site, agency, centre, name=name)
    tab = manager_at(f"/team?officeId={centre}", java_script_enabled=javascript)

    tick(tab, "Анна", "Вера")
    press(tab, "Перевести в офис…")
    tab.get_by_role("combobox", name="Офис").select_option(label="Север")
    assert tab.get_by_role("dialog").is_visible() == javascript
    press(tab, "Сохранить")

    expect(tab.get_by_text("Переведено: 2.")).to_be_focused()
    expect(names_in(tab)).to_have_text(["Борис"])


def test_a_dialog_that_has_nothing_left_to_ask_says_so_on_the_page(site, agency, manager_at):
    site.member(agency, name="Анна")
    tab = manager_at("/team")
    tick(tab, "Анна")
    other = tab.context.new_page()
    other.goto(tab.get_by_role("link", name="Анна").get_attribute("href") + "/remove")
    press(other, "Исключить из команды")
    see_heading(other, "Команда")
    other.close()

    press(tab, "Исключить…")

    expect(tab.get_by_text("Сначала отметьте людей")).to_be_focused()
    expect(tab.get_by_role("link", name="Анна")).to_be_hidden()


def test_a_dialog_after_the_session_has_ended_leads_to_sign_in(site, manager_at):
    tab = manager_at("/offices")
    site.rows("DELETE FROM identity.sessions")

    follow(tab, "Новый офис")

    see_heading(tab, "Вход")
    expect(tab.get_by_role("navigation", name="Разделы")).to_be_hidden()


def test_a_dialog_that_a_proxy_fails_leaves_the_page_and_can_be_tried_again(manager_at):
    tab = manager_at("/offices")
    tab.route("**/offices/new", lambda route: route.fulfill(status=502, body="Bad"), times=1)

    follow(tab, "Новый офис")
    expect(tab.locator("#offline")).to_be_visible()
    follow(tab, "Новый офис")

    see_dialog(tab, "Новый офис")
    expect(tab.locator("#offline")).to_be_hidden()


def test_the_last_rows_menu_acts_in_place_on_a_phone(site, agency, manager_at):
    site.invite(agency, "+79123456789", inviteeName="Анна")
    for _ in range(15):
        site.invite(agency)
    tab = manager_at("/invitations", width=360, permissions=["clipboard-read", "clipboard-write"])
    row = tab.get_by_role("row", name="Анна")
    tab.evaluate("window.notReloaded = true")

    open_menu(tab, "Анна")
    press(tab, "Скопировать ссылку")
    expect(tab.locator("#announcer")).to_have_text("Скопировано")
    assert site.sms("+79123456789")[0].endswith(tab.evaluate("navigator.clipboard.readText()"))
    press(tab, "Отозвать: Анна")
    expect(row).to_contain_text("Отозвано")
    open_menu(tab, "Анна")
    press(tab, "Пригласить снова: Анна")

    expect(row).to_have_count(2)
    assert tab.evaluate("window.notReloaded")


def test_typing_in_the_search_keeps_the_filters_and_the_tab(site, agency, manager_at):
    centre, north = office(site, agency, "Центр"), office(site, agency, "Север")
    member_of(site, agency, north, name="Анна Принявшая")
    for name, office_id in [("Анна Южная", centre), ("Анна Северная", north), ("Борис", north)]:
        site.invite(agency, inviteeName=name, officeId=office_id)
    tab = manager_at("/invitations", width=360)
    tab.get_by_text("Фильтры").click()
    tab.get_by_label("Офис").select_option(label="Север")
    press(tab, "Применить")
    expect(names_in(tab)).to_have_count(3)
    tab.locator(".folded-tabs summary").click()
    follow(tab, "Ждут ответа")
    expect(names_in(tab)).to_have_count(2)
    tab.wait_for_load_state()

    search = tab.get_by_label("Поиск по имени или телефону")
    search.press_sequentially("анна")

    expect(names_in(tab)).to_have_text(["Анна Северная"])
    expect(search).to_be_focused()
    expect(tab.locator("#announcer")).to_have_text("Найдено: 1")
    tab.reload()
    expect(names_in(tab)).to_have_text(["Анна Северная"])


def test_a_request_and_its_approval_each_appear_by_themselves(site, agency, manager_at, open_tab):
    link, phone = join_link(site, agency), site.phone()
    manager, guest = manager_at("/join-requests"), open_tab(site, width=360)
    guest.goto(link["path"])
    guest.get_by_label("Мобильный телефон").fill(phone)
    press(guest, "Получить код")
    enter_code(guest, site, phone)
    guest.get_by_label("Ваши имя и фамилия").fill("Глеб Тихонов")
    press(guest, "Отправить заявку")

    open_menu(manager, "Глеб Тихонов")
    press(manager, "Одобрить: Глеб Тихонов")
    expect(manager.get_by_text("Одобрено и приглашено: 1.")).to_be_focused()
    press(guest, "Принять приглашение")

    see_heading(guest, "Приглашение принято")
    assert len([sms for sms in site.sms(phone) if re.search(r"#\d{6}$", sms)]) == 1
    ask_to_join(site, link, "Дарья Мишина")
    expect(names_in(manager)).to_have_text(["Дарья Мишина"])


def test_select_all_goes_past_the_page_and_shows_its_progress(site, agency, manager_at):
    centre = office(site, agency, "Центр")
    site.invite(agency, inviteeName="Анна")
    for _ in range(102):
        site.invite(agency, officeId=centre)
    tab = manager_at(f"/invitations?officeId={centre}")

    tab.get_by_text("Выбрать все 102").click()
    press(tab, "Отозвать все…")
    press(see_dialog(tab, "Отозвать 102 приглашения?"), "Отозвать")

    expect(tab.get_by_role("progressbar")).to_have_attribute("value", "100")
    site.work()
    see_heading(tab, "Готово")
    expect(tab.get_by_text("Отозвано приглашений: 102.")).to_be_visible()
    expect(tab.locator("main .rows li")).to_have_count(102)
    tab.goto(f"{agency.url}/invitations?status=Pending")
    expect(names_in(tab)).to_have_text(["Анна"])


@pytest.mark.parametrize("language", ["ru", "en"])
def test_rows_are_compact_and_no_label_is_cut(site, agency, manager_at, language):
    centre = office(site, agency, "Центральный офис на Большой Красной")
    member_of(site, agency, centre, name=LONG_NAME, targetRoleId=agency.manager_role_id)
    site.invite(agency, inviteeName=LONG_NAME, officeId=centre)
    site.invite(agency)
    ask_to_join(site, join_link(site, agency, officeId=centre), LONG_NAME)
    tab, lists = manager_at("/team"), ["/invitations", "/team", "/join-requests", "/offices"]
    if language == "en":
        tab.locator(".switcher summary").click()
        press(tab, "English")
    expect(tab.locator("html")).to_have_attribute("lang", language)
    labels = tab.locator("nav :is(a, summary), .folded-tabs :is(a, summary)").filter(visible=True)

    for path in [*lists, "/report", "/settings"]:
        tab.goto(agency.url + path)
        tab.locator("nav details, .folded-tabs").evaluate_all("m => m.map((m) => m.open = true)")
        for width in (360, 1280):
            tab.set_viewport_size({"width": width, "height": 800})
            assert labels.count() >= 10
            assert labels.evaluate_all(CUT) == [], (path, width)
            if path in lists:
                rows = tab.locator("tbody tr")
                heights = rows.evaluate_all(HEIGHTS)
                assert 44 <= min(heights) <= max(heights) <= 120, (path, width)
                # Only a long name, which is never cut, makes a row taller.
                usual = rows.filter(has_not_text=re.compile(f"{LONG_NAME}|Большой Красной"))
                assert max(usual.evaluate_all(HEIGHTS), default=0) <= 48, (path, width)


def test_the_poster_prints_on_one_a4_sheet(site, agency, manager_at):
    site.rows("UPDATE identity.companies SET name = :name", name=f"Агентство {LONG_NAME}")
    tab = manager_at("/settings/profile")
    tab.get_by_label("Логотип").set_input_files(a_logo())
    press(tab, "Загрузить логотип")
    tab.get_by_role("button", name="Убрать логотип").wait_for()
    tab.goto(f"{agency.url}/join-links/{join_link(site, agency)['joinLinkId']}/poster")

    pdf = tab.pdf(prefer_css_page_size=True)

    sheets = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", pdf)
    millimetres = [[round(float(points) / 72 * 25.4) for points in sheet] for sheet in sheets]
    assert millimetres == [[210, 297]]
