"""What the script and the styles add to the pages of a list."""

import pytest
from playwright.sync_api import expect

from portal.lists import sending
from portal.lists.parsing.lines import MAX_FILE_BYTES
from tests.browser.steps import press, see_heading, sign_in
from tests.support.lists import invited

ANNA, BORIS = "+79123456781", "+79123456782"
PICK = "Выбрать из контактов"
CONTACTS = """navigator.contacts = { select: async () => [
  { name: ["Анна Иванова"], tel: ["8 495 123-45-67", "8 912 345-67-81"] },
  { name: [], tel: ["+7 912 345-67-82"] },
  { name: ["Вера Павлова"], tel: [] },
] }"""


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture
def tab(site, agency, open_tab):
    tab = open_tab(site, width=360)
    sign_in(tab, site, agency.owner.phone)
    tab.goto(f"{agency.url}/import")
    return tab


def paste_two(tab):
    tab.get_by_label("Или вставьте список").fill(f"Анна;{ANNA}\nБорис;{BORIS}")
    press(tab, "Продолжить")
    see_heading(tab, "Проверка списка")


def test_a_file_that_is_too_large_can_be_cleared(tab):
    file, clear = tab.locator("#file"), tab.get_by_role("button", name="Убрать файл")
    expect(clear).to_be_hidden()
    file.set_input_files(
        {"name": "big.csv", "mimeType": "text/csv", "buffer": b"a" * (MAX_FILE_BYTES + 1)}
    )
    assert "5 МБ" in file.evaluate("(input) => input.validationMessage")
    clear.click()
    expect(clear).to_be_hidden()
    paste_two(tab)


def test_people_are_picked_from_contacts_where_the_browser_can(tab):
    expect(tab.get_by_text(PICK)).to_be_hidden()
    tab.add_init_script(CONTACTS)
    tab.reload()
    tab.get_by_label("Или вставьте список").fill("Глеб Орлов 8 912 345-67-83")
    press(tab, PICK)
    press(tab, "Продолжить")
    expect(tab.locator("td.who")).to_have_text(
        [
            "Глеб Орлов +7 912 345-67-83",
            "Анна Иванова +7 912 345-67-81",
            "+7 912 345-67-82",
        ]
    )


def test_the_bar_that_saves_the_ticks_shows_while_one_is_unsaved(tab):
    paste_two(tab)
    bar, boris = tab.get_by_text("Сохранить отметки"), tab.get_by_label("Пригласить: Борис")
    expect(bar).to_be_hidden()
    boris.uncheck()
    expect(bar).to_be_in_viewport()
    bar.click()
    expect(tab.get_by_role("button", name="Отправить 1 приглашение")).to_be_visible()
    expect(bar).to_be_hidden()
    boris.check()
    expect(bar).to_be_visible()


def test_enter_in_a_field_saves_it_and_sends_nothing(tab, site):
    paste_two(tab)
    press(tab, "Изменить: Борис")
    tab.get_by_label("Имя", exact=True).fill("Борис Орлов")
    tab.keyboard.press("Enter")
    expect(tab.locator("td.who b")).to_have_text(["Анна", "Борис Орлов"])
    assert invited(site) == []


def test_the_sending_page_outlasts_a_restart_and_ends_with_the_rows(tab, site, monkeypatch):
    monkeypatch.setattr(sending, "CHUNK_SIZE", 1)
    paste_two(tab)
    tab.route("**/*unless=*", lambda route: route.fulfill(status=502, body="Bad gateway"))
    press(tab, "Отправить 2 приглашения")
    for _ in range(2):  # the second shows that the first has been dealt with
        tab.wait_for_event("response", lambda response: response.status == 502)
    expect(tab.get_by_text("1 из 2")).to_be_visible()

    site.work()
    tab.unroute_all()
    expect(tab.locator("td.verdict")).to_have_text(["Приглашение создано"] * 2)
