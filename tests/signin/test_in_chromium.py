"""Passkeys with Chromium's virtual authenticator, and how the new pages look."""

import pytest
from playwright.sync_api import expect

from tests.browser.page_checks import faults_of, missed_by_tab
from tests.browser.steps import (
    NO_AUTOFILL,
    enter_code,
    follow,
    plug_in,
    press,
    see_heading,
    sign_in,
)
from tests.signin.stand_ins import BY_CALL, HELP, ON
from tests.support.chromium import in_chromium
from tests.support.live import live_server
from tests.support.passkeys import ADD, USE, stored_passkey
from tests.support.staff import release_phone
from tests.support.team import MEMBERS

OFFER = "Входить без SMS в следующий раз"


@pytest.fixture
def open_tab(world):
    """At the portal, served as localhost. A script error or a CSP violation fails the test."""
    complaints = []

    def on_console(message):
        if message.type == "error" and "the server responded with" not in message.text:
            complaints.append(message.text)

    def open_tab(beside, script="", **options):
        tab = beside.context.browser.new_page(
            base_url=world.settings.base_url,
            viewport={"width": 360, "height": 740},
            locale="ru-RU",
            **options,
        )
        tab.add_init_script(script)
        tab.on("console", on_console)
        tab.on("pageerror", lambda error: complaints.append(error.message))
        return tab

    with live_server(world.app) as url:
        world.configure(base_url=url.replace("127.0.0.1", "localhost"))
        yield open_tab
    assert complaints == []


def see(tab, text):
    expect(tab.get_by_text(text).filter(visible=True).first).to_be_visible()


def add(tab):
    see_heading(tab, ADD)
    tab.wait_for_load_state()
    press(tab, ADD)
    see(tab, "Ключ входа добавлен")


def looks_right(name, tab):
    tab.wait_for_load_state()
    assert faults_of(name, tab, "dark", "light") + missed_by_tab(tab) == []


@in_chromium
def test_one_is_offered_once_after_joining_and_then_signs_in_by_autofill(
    tab, world, agency, anna, open_tab
):
    tab = open_tab(tab)
    plug_in(tab)
    first, second = world.invite(agency, anna.phone), world.invite(world.company(), anna.phone)
    tab.goto(f"/i/{first}")
    press(tab, "Получить код")
    enter_code(tab, world, anna.phone)
    press(tab, "Принять приглашение")
    see(tab, OFFER)
    looks_right("passkey-offer", tab)
    follow(tab, OFFER)
    follow(tab, "Не сейчас")
    see_heading(tab, "Приглашение принято")
    expect(tab.get_by_text(OFFER)).to_have_count(0)
    tab.goto(f"/i/{second}")
    press(tab, "Принять приглашение")
    see_heading(tab, "Приглашение принято")
    expect(tab.get_by_text(OFFER)).to_have_count(0)

    tab.goto("/account/passkeys/new")
    add(tab)
    tab.context.clear_cookies()
    tab.goto("/account", wait_until="commit")  # the virtual one picks the suggestion by itself
    see(tab, "Ключи входа")


@in_chromium
def test_adding_using_renaming_and_removing(tab, world, anna, open_tab, travel):
    tab = open_tab(tab, NO_AUTOFILL)
    unlocks = plug_in(tab)
    sign_in(tab, world, anna.phone)
    tab.goto("/account")
    travel(minutes=11)
    follow(tab, ADD)
    see_heading(tab, "Сначала подтвердите, что это вы")
    looks_right("passkey-proof", tab)
    press(tab, "Получить код")
    enter_code(tab, world, anna.phone)
    see_heading(tab, ADD)
    looks_right("passkey-form", tab)
    add(tab)
    follow(tab, ADD)
    press(tab, ADD)
    see(tab, "уже есть ключ входа")

    tab.context.clear_cookies()
    tab.goto("/account")
    unlocks(False)
    press(tab, USE)
    see(tab, "Ключ входа не сработал")
    looks_right("passkey-sign-in", tab)
    unlocks(True)
    press(tab, USE)
    see(tab, "Ключи входа")
    looks_right("passkey-account", tab)

    tab.get_by_role("link", name="Изменить:").click()
    tab.get_by_label("Название").fill("Рабочий телефон")
    looks_right("passkey", tab)
    press(tab, "Сохранить")
    follow(tab, "Изменить: Рабочий телефон")
    press(tab, "Удалить ключ входа")
    see(tab, "Ключ входа удалён")
    tab.context.clear_cookies()
    tab.goto("/sign-in")
    press(tab, USE)
    see(tab, "больше не привязан")


@in_chromium
def test_an_operator_who_came_by_code_goes_on_by_passkey(tab, world, open_tab, travel):
    tab, operator = open_tab(tab, NO_AUTOFILL), world.operator()
    plug_in(tab)
    sign_in(tab, world, operator.phone)
    tab.goto("/account/passkeys/new")
    add(tab)
    tab.context.clear_cookies()
    travel(seconds=61)
    sign_in(tab, world, operator.phone)

    tab.goto("/operator/log")
    see(tab, "должен входить с ним")
    looks_right("passkey-operator", tab)
    press(tab, USE)
    tab.wait_for_url(f"{world.settings.base_url}/operator/log")


def give_a_new_number(tab, world, phone):
    see(tab, "код придёт только на новый номер")
    tab.get_by_label("Новый мобильный телефон").fill(phone)
    press(tab, "Получить код")
    tab.get_by_label("Код из SMS").wait_for()
    tab.get_by_label("Код из SMS").fill(world.last_code(phone))
    press(tab, "Продолжить")
    see(tab, "Ключи входа")


@in_chromium
def test_with_one_a_person_changes_their_number_alone(tab, world, anna, open_tab, travel):
    tab, new = open_tab(tab, NO_AUTOFILL), world.phone()
    plug_in(tab)
    sign_in(tab, world, anna.phone)
    tab.goto("/account/passkeys/new")
    add(tab)
    travel(minutes=11)
    to_the_old = world.sms(anna.phone)

    tab.goto("/account/phone")
    see(tab, "Мы отправим код на нынешний номер")
    looks_right("passkey-instead-of-the-old-phone", tab)
    press(tab, USE)
    give_a_new_number(tab, world, new)

    assert world.user(new).id == anna.id
    assert world.sms(anna.phone) == to_the_old
    assert world.count("operator_log") == 0


@in_chromium
def test_an_account_whose_phone_was_released_comes_back_by_one(
    tab, world, agency, anna, open_tab, travel
):
    tab, new = open_tab(tab, NO_AUTOFILL), world.phone()
    world.member(agency, agency.manager_role_id, person=anna)
    plug_in(tab)
    sign_in(tab, world, anna.phone)
    tab.goto("/account/passkeys/new")
    add(tab)
    travel(minutes=2)

    def member():
        return world.owner_api(agency).get(f"{MEMBERS}/{anna.id}").json

    newcomer_id = release_phone(world, anna)
    assert member()["paused"] is True
    tab.goto(f"{agency.url}/team")
    see_heading(tab, "Вход")
    tab.wait_for_load_state()
    press(tab, USE)
    see_heading(tab, "Команда")
    tab.goto("/account/phone")
    give_a_new_number(tab, world, new)

    assert (member()["paused"], member()["phoneNumber"]) == (False, new)
    assert str(world.user(anna.phone).id) == newcomer_id != str(anna.id)


@pytest.mark.parametrize(
    "lack",
    [{"java_script_enabled": False}, {"script": "delete window.PublicKeyCredential"}],
    ids=["no JavaScript", "no passkeys"],
)
@in_chromium
def test_a_browser_without_them_shows_no_dead_control(tab, world, anna, open_tab, lack):
    tab = open_tab(tab, **lack)
    tab.goto("/sign-in")
    expect(tab.get_by_text(USE)).to_be_hidden()
    sign_in(tab, world, anna.phone)
    tab.goto("/account")
    expect(tab.get_by_text(ADD)).to_be_hidden()
    tab.goto("/account/passkeys/new")
    see(tab, "нельзя создать ключ входа")
    expect(tab.get_by_role("button", name=ADD)).to_have_count(0)

    stored_passkey(world, world.operator(anna.phone))
    tab.goto("/operator/log")
    see(tab, "Нужен браузер с ключами входа")


@in_chromium
def test_the_calls_page_moves_on_by_itself(
    tab, world, anna, open_tab, telegram, switchboard, travel
):
    world.configure(support_contact="help@example.com")
    tab = open_tab(tab)
    tab.goto("/account")
    tab.get_by_label("Мобильный телефон").fill(anna.phone)
    press(tab, "Получить код")
    see_heading(tab, "Введите код")
    looks_right("code-with-help", tab)
    follow(tab, HELP)
    see_heading(tab, HELP)
    looks_right("no-code", tab)
    travel(seconds=61)
    press(tab, BY_CALL)
    see(tab, "Получаем номер")
    world.work()
    see(tab, "Никогда не звоните")
    looks_right("call", tab)
    switchboard.call_from(anna.phone)
    travel(seconds=3)
    world.work()
    see(tab, "Звонок получен")
    looks_right("call-confirmed", tab)
    press(tab, ON)
    tab.wait_for_url(f"{world.settings.base_url}/account")
